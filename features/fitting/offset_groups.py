"""The evidence on noise and blur: the MSD offset that each group of similar segments requires.

One segment is too short to show its offset, so the segments are averaged in groups of one mode and
similar step size. Each group's mean curve is then fitted with a free offset, at each candidate exposure.
"""

from dataclasses import dataclass, replace

import numpy as np

from diffmodes.features.fitting.motion_models import tabulate_shapes
from diffmodes.features.fitting.segment_curves import Curves, Segments
from diffmodes.features.fitting.weighted_fit import (
    OFFSET_POWER,
    TRANSPORT_POWER,
    CurveModel,
    fit_curves,
    fit_with_weights,
)
from diffmodes.features.msd_fits import divide_or_default

# The standard deviation by which a group's offset may be wrong, as a fraction of its MSD at lag 1. Detected segments
# include positions of their neighbours, which bends confined and anomalous curves as an offset does.
SYSTEMATIC_ERRORS = {"normal": 0.03, "directed": 0.05, "immobile": 0.05, "confined": 0.2, "anomalous": 0.3}
MIN_GROUP_FRACTION = 0.05  # of its mode's steps; a smaller group may be mislabelled, and gets the largest error
MIN_GROUP_PAIRS = 20
MIN_LAG_COUNTS = {"normal": 2, "directed": 4, "immobile": 1, "confined": 4, "anomalous": 4}
MIN_SORTED_POSITIONS = 30  # a shorter segment's step size is too noisy to group it by
SIZE_CLASS_RATIO = 4  # between the MSD at lag 1 of neighbouring groups
MIN_CROSSING_TIME = 3  # r²/D in frames; in a tighter trap any offset fits


@dataclass(frozen=True)
class GroupOffsets:
    """The offset that each group of segments requires, per axis and in length².

    Attributes
    ----------
    modes : (groups,) array of labels.
    values, errors : (exposures, groups) arrays, the offsets and their statistical standard errors.
    systematic_errors : (groups,) array, the standard deviation that an imperfect model adds.
    step_variances, step_counts : (groups,) arrays, the MSD and the pair count at lag 1.
    """

    modes: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    systematic_errors: np.ndarray
    step_variances: np.ndarray
    step_counts: np.ndarray

    @property
    def variances(self) -> np.ndarray:
        """(exposures, groups) array: the variance of each offset from both causes, in length⁴."""
        return self.errors**2 + self.systematic_errors**2


def fit_group_offsets(
    segments: Segments, curves: Curves, exposures: np.ndarray, is_included: np.ndarray | bool = True
) -> GroupOffsets | None:
    """Group the segments, and fit each group's offset at each exposure.

    Parameters
    ----------
    segments : one file's segments.
    curves : their MSD.
    exposures : (exposures,) array, in frames.
    is_included : (segments,) mask of those to use; all by default.

    Returns
    -------
    The offsets, or None if no group has enough pairs.
    """
    size_classes = _classify_step_sizes(segments, curves)
    parts = []
    for mode in SYSTEMATIC_ERRORS:
        members = np.flatnonzero(segments.find_mode(mode) & (segments.runs.lengths > 1) & is_included)
        groups = _average_curves(curves.select(members, mode), size_classes[members], mode)
        if len(groups.msd):
            parts.append(_fit_offsets(groups, mode, exposures))
    if not parts:
        return None
    return GroupOffsets(
        modes=np.concatenate([part.modes for part in parts]),
        values=np.hstack([part.values for part in parts]),
        errors=np.hstack([part.errors for part in parts]),
        systematic_errors=np.concatenate([part.systematic_errors for part in parts]),
        step_variances=np.concatenate([part.step_variances for part in parts]),
        step_counts=np.concatenate([part.step_counts for part in parts]),
    )


def _classify_step_sizes(segments: Segments, curves: Curves) -> np.ndarray:
    """Return a (segments,) class label. A short segment has its state's step size, or a class of its own."""
    step_variances = curves.msd[:, 0]
    is_long = segments.runs.lengths >= MIN_SORTED_POSITIONS
    sizes = np.where(is_long, step_variances, 0)
    if segments.state_indices is not None:
        states = segments.state_indices + 1
        short_step_counts = curves.pair_counts[:, 0] * ~is_long
        totals = np.bincount(states, short_step_counts * step_variances)
        state_sizes = divide_or_default(totals, np.bincount(states, short_step_counts))
        sizes = np.where(is_long, sizes, state_sizes[states])
    classes = np.full(len(sizes), np.inf)
    if (has_size := sizes > 0).any():
        log_sizes = np.log(sizes[has_size]) / np.log(SIZE_CLASS_RATIO)
        median = np.sort(log_sizes)[len(log_sizes) // 2]
        classes[has_size] = np.round(log_sizes - median)
    return classes


def _average_curves(curves: Curves, classes: np.ndarray, mode: str) -> Curves:
    """Return the pair-weighted mean curve of each class that has enough pairs."""
    labels, class_indices = np.unique(classes, return_inverse=True)
    is_member = (class_indices == np.arange(len(labels))[:, None]).astype(float)
    pair_counts = is_member @ curves.pair_counts
    msd = divide_or_default(is_member @ (curves.msd * curves.pair_counts), pair_counts)
    if mode == "normal":
        # Fast particles often have shorter tracks, so longer lags would sample slower ones and mimic an offset.
        # MSD(k) - k MSD(1) does not depend on D, so each lag is corrected to the group's mean MSD(1).
        step_variances = np.where(curves.pair_counts[:, :1] > 0, curves.msd[:, :1], is_member.T @ msd[:, :1])
        sampled_variances = divide_or_default(is_member @ (step_variances * curves.pair_counts), pair_counts)
        msd += curves.lags * (msd[:, :1] - sampled_variances) * (pair_counts > 0)
    means = replace(
        curves, msd=msd, pair_counts=pair_counts, gapless_pair_counts=is_member @ curves.gapless_pair_counts
    )
    has_enough_lags = np.count_nonzero(pair_counts, axis=1) >= MIN_LAG_COUNTS[mode]
    is_usable = has_enough_lags & (pair_counts.sum(axis=1) >= MIN_GROUP_PAIRS) & (means.first_msd > 0)
    return means.select(np.flatnonzero(is_usable), mode)


def _fit_offsets(groups: Curves, mode: str, exposures: np.ndarray) -> GroupOffsets:
    """Fit the mean curves of one mode."""
    if mode == "immobile":
        values = np.tile(groups.first_msd, (len(exposures), 1))
        errors = values * np.sqrt(3 / (groups.dimension_count * groups.pair_counts.max(axis=1)))
        # An MSD that still rises shows motion, and part of its first value is then motion too.
        increases = (groups.msd - groups.first_msd[:, None]) * (groups.lags <= 4)
        model_errors = 2 * divide_or_default(
            np.vecdot(increases, groups.pair_counts), groups.pair_counts[:, 1:4].sum(axis=1)
        )
    else:
        values, errors = _fit_moving_groups(groups, mode, exposures)
        model_errors = np.zeros(len(groups.msd))
    if mode in ("normal", "directed") and len(groups.lags) >= MIN_LAG_COUNTS["anomalous"]:
        # Blur correlates only successive steps. Persistent motion also correlates later ones, which a free
        # exponent reveals. The two fits' difference, beyond chance, is how far this group may mislead.
        power_laws = tabulate_shapes("anomalous", groups.dimension_count, float(exposures[0]))
        free_exponent = fit_curves(groups, CurveModel(power_laws, free_powers=(OFFSET_POWER,)))
        differences = free_exponent.values[:, 1] - values[0]
        chance_variances = np.maximum(free_exponent.errors[:, 1] ** 2 - errors[0] ** 2, 0)
        model_errors = np.minimum(2 * np.sqrt(np.maximum(differences**2 - chance_variances, 0)), groups.first_msd)

    step_counts = groups.pair_counts[:, 0]
    is_minor = step_counts < MIN_GROUP_FRACTION * step_counts.sum()
    relative_errors = np.where(is_minor, max(SYSTEMATIC_ERRORS.values()), SYSTEMATIC_ERRORS[mode])
    systematic_errors = np.hypot(relative_errors * groups.first_msd, model_errors)
    return GroupOffsets(
        np.full(len(groups.msd), mode), values, errors, systematic_errors, groups.first_msd, step_counts
    )


def _fit_moving_groups(groups: Curves, mode: str, exposures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (exposures, groups) offsets under the model of `mode`, and their standard errors."""
    free_powers = (OFFSET_POWER, TRANSPORT_POWER) if mode == "directed" else (OFFSET_POWER,)
    tables = [tabulate_shapes(mode, groups.dimension_count, float(exposure)) for exposure in exposures]
    models = [CurveModel(table, free_powers=free_powers) for table in tables]
    weights = fit_curves(groups, models[0]).weights
    fits = [fit_with_weights(groups, model, weights) for model in models]
    values = np.array([fit.values[:, 1] for fit in fits])
    if mode == "confined":
        is_tight = np.array([fit.values[:, -1] < np.log(MIN_CROSSING_TIME) for fit in fits])
        values = np.where(is_tight, np.maximum(values, 0), values)
    return values, np.array([fit.errors[:, 1] for fit in fits])
