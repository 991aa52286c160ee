"""Positions in, numbers out: the MSD (displacement.py), Wagner's nine features, and the papers' MSD fits."""

from diffmodes.features.displacement import compute_normalised_msd, msd
from diffmodes.features.wagner import FEATURE_NAMES, wagner_features

__all__ = ["FEATURE_NAMES", "compute_normalised_msd", "msd", "wagner_features"]
