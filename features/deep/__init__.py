"""The inputs of the `deep` network."""
