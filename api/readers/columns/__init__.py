"""What the headings and cells of a table mean."""
