"""The `deep` method's network: its evidence for each mode, its weights and its training."""
