"""What the microscope and the tracker added to the particles' motion."""
