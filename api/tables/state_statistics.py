"""The rows of the tables that summarise the states of one file or one condition."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from diffmodes.features.fitting.intervals import Z_95, Interval
from diffmodes.segment.states.distributions import D_BINS_PER_DECADE
from diffmodes.segment.states.parameters import OPTIONAL_PARAMETERS, PARAMETERS
from diffmodes.tables.distributions import compute_poisson_limits
from diffmodes.tables.file_states import FileStates, JumpHistogram
from diffmodes.tables.intervals import bound_dwell_time, estimate_mean, estimate_ratio
from diffmodes.tables.table import Row

LINEAR_PARAMETERS = ("alpha", "spread")  # the others are averaged over files on a logarithmic scale
MAX_INTERVAL_RATIO = 4.0  # a file's value with a wider interval reflects the other files more than its own data
MAX_INTERVAL_WIDTH = 0.7  # the same for LINEAR_PARAMETERS
MAX_POISSON_COUNT = 100  # the largest for which exact limits are computed
MIN_EFFECTIVE_EVENTS = 8  # (rate / error)², less 1 for each file: a rate is reported from three standard errors


def summarize_states(files: Sequence[FileStates]) -> dict[str, list[Row]]:
    """Return the rows of each table of states, by the table's name, without the columns that all tables share.

    One file keeps the intervals of its own fit. Several files are replicates, each with the same weight.
    """
    states = range(len(files[0].estimates.modes))
    return {
        "states": [_pool_state(files, state) for state in states],
        "state_transitions": [_pool_transitions(files, *pair) for pair in permutations(states, 2)],
        "state_msd": [row for state in states for row in _pool_msd(files, state)],
        "D_distribution": list(_pool_D_distributions(files)),
        "jump_lengths": list(_pool_jump_lengths(files)),
    }


def is_determined(name: str, interval: Interval) -> bool:
    """Return whether a file's own data determine the parameter `name`. They do not if the state is absent there."""
    if name in LINEAR_PARAMETERS:
        return interval.high - interval.low <= MAX_INTERVAL_WIDTH
    return interval.high <= MAX_INTERVAL_RATIO * interval.low


def _pool_state(files: Sequence[FileStates], state: int) -> Row:
    """Return one state's row."""
    exit_count = sum(file.estimates.exit_counts[state].sum() for file in files)
    misfits = [file.check.misfits[state] for file in files]
    row = {
        "state": state,
        "mode": files[0].estimates.modes[state].label,
        "n_positions": sum(file.position_counts[state] for file in files),
        "n_exits": exit_count,
        "misfit": max(misfits, key=len) if 2 * sum(map(bool, misfits)) >= len(files) else "",
    }
    for name in files[0].estimates.parameters:
        row |= _pool_parameter(name, [file.estimates.parameters[name][state] for file in files]).to_columns(name)
    lifetime = _pool_rate(files, state, state).invert()
    if len(files[0].estimates.modes) == 1:
        lifetime = Interval()
    elif math.isnan(lifetime.value):
        total_time = sum(file.estimates.times[state] for file in files)
        longest_duration = max(file.longest_durations[state] for file in files)
        lifetime = bound_dwell_time(total_time, min(exit_count, MAX_POISSON_COUNT), longest_duration)
    return row | lifetime.to_columns("lifetime")


def _pool_parameter(name: str, intervals: list[Interval]) -> Interval:
    """Return the mean of the files' values. Those that the files do not determine are left out, unless all are."""
    if len(intervals) == 1:
        return intervals[0]
    if name not in PARAMETERS:
        shares = np.array([[each.value] for each in intervals])
        return estimate_ratio(shares, np.ones_like(shares), is_share=True)[0]
    determined = [each for each in intervals if is_determined(name, each)]
    if name in OPTIONAL_PARAMETERS and 2 * len(determined) <= len(intervals):
        return Interval()
    if len(determined) == 1:
        return determined[0]
    mean = estimate_mean(
        np.array([each.value for each in determined or intervals]), is_logarithmic=name not in LINEAR_PARAMETERS
    )
    if determined:
        return mean
    return Interval(mean.value, min(each.low for each in intervals), max(each.high for each in intervals))


def _pool_rate(files: Sequence[FileStates], from_state: int, to_state: int) -> Interval:
    """Return the rate of one transition, or of leaving a state if the two are equal. Without evidence it is empty."""
    rates = np.array([max(file.estimates.rates[from_state, to_state], 0) for file in files])
    errors = np.array([file.estimates.rate_errors[from_state, to_state] for file in files])
    times = np.array([file.estimates.times[from_state] for file in files])
    if not errors.all() or np.sum((rates / errors) ** 2 - 1) < MIN_EFFECTIVE_EVENTS:
        return Interval()
    if len(files) > 1:
        return estimate_ratio((rates * times)[:, None], times[:, None])[0]
    return Interval(*rates * np.exp(Z_95 * errors / rates * np.array([0, -1, 1])))


def _pool_transitions(files: Sequence[FileStates], from_state: int, to_state: int) -> Row:
    """Return the row of one ordered pair of states. A rate that the data do not show has only its limits."""
    count = sum(file.estimates.exit_counts[from_state, to_state] for file in files)
    total_time = sum(file.estimates.times[from_state] for file in files)
    rate = _pool_rate(files, from_state, to_state)
    if math.isnan(rate.value) and total_time > files[0].tick_time:
        _, max_count = compute_poisson_limits(round(min(count, MAX_POISSON_COUNT)))
        rate = Interval(low=0.0, high=max(max_count, 2 * count) / total_time)
    return {"from_state": from_state, "to_state": to_state, "count": count, **rate.to_columns("rate")}


def _pool_msd(files: Sequence[FileStates], state: int) -> Iterator[Row]:
    """Yield one state's observed and fitted MSD at each lag, averaged over the files with one frame interval."""
    sums: dict[tuple[str, int], np.ndarray] = defaultdict(lambda: np.zeros(4))
    for file in files:
        check = file.check
        for lag in np.flatnonzero(check.pair_counts[:, state]):
            values = [1, check.lag_times[lag, state], check.observed_msd[lag, state], check.fitted_msd[lag, state]]
            sums[f"{file.tick_time:.4g}", lag] += check.pair_counts[lag, state] * np.array(values)
    for pair_count, *totals in sums.values():
        lag_time, msd, fitted_msd = np.divide(totals, pair_count)
        yield {"state": state, "lag_time": lag_time, "n_pairs": pair_count, "msd": msd, "fitted_msd": fitted_msd}


def _pool_D_distributions(files: Sequence[FileStates]) -> Iterator[Row]:
    """Yield the mean of the files' distributions of the apparent D."""
    bins, bin_index = np.unique(np.concatenate([file.check.D_bins for file in files]), return_inverse=True)
    observed = np.bincount(bin_index, np.concatenate([file.check.observed_D_shares for file in files])) / len(files)
    fitted = np.bincount(bin_index, np.concatenate([file.check.fitted_D_shares for file in files])) / len(files)
    for each_bin, observed_share, share in zip(bins, observed, fitted):
        start, end = 10 ** (np.array([each_bin, each_bin + 1]) / D_BINS_PER_DECADE)
        yield {"D_start": start, "D_end": end, "observed_share": observed_share, "share": share}


def _pool_jump_lengths(files: Sequence[FileStates]) -> Iterator[Row]:
    """Yield one histogram for each frame interval, on the widest bins of its files."""
    histograms_by_lag: dict[float, list[JumpHistogram]] = {}
    for file in files:
        if file.jumps.jump_count:
            histograms_by_lag.setdefault(float(f"{file.tick_time:.4g}"), []).append(file.jumps)
    for lag_time, histograms in histograms_by_lag.items():
        bin_width = max(each.bin_width for each in histograms)
        bin_index = np.concatenate(
            [np.arange(len(each.counts)) // round(bin_width / each.bin_width) for each in histograms]
        )
        counts = np.bincount(bin_index, np.concatenate([each.counts for each in histograms]))
        fitted_counts = np.bincount(bin_index, np.concatenate([each.fitted_counts for each in histograms]))
        normalisation = bin_width * sum(each.jump_count for each in histograms)
        for index, (count, fitted_count) in enumerate(zip(counts, fitted_counts)):
            yield {
                "lag_time": lag_time,
                "length_start": index * bin_width,
                "length_end": (index + 1) * bin_width,
                "n_jumps": count,
                "density": count / normalisation,
                "fitted_density": fitted_count / normalisation,
            }
