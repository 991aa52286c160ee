"""Whole simulated experiments: the training data of `deep`."""
