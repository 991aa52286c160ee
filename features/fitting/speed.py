"""The speed of directed motion along its path."""

import numpy as np

from diffmodes.features.displacement import compute_pair_sums
from diffmodes.features.fitting.frame_grid import batch_on_frame_grid
from diffmodes.features.fitting.intervals import Interval
from diffmodes.features.fitting.segment_curves import Segments
from diffmodes.features.msd_fits import divide_or_default

MIN_TRANSPORT_RATIO = 25  # a run is measured at the first lag where the MSD is this many times its diffusive part
ERROR_INFLATION = 1.05  # the standard error is that of a measurement from end to end, and a shorter lag adds a little


def estimate_speed(segments: Segments, D: np.ndarray, intercepts: np.ndarray) -> Interval:
    """Return the speed v from MSD(k) = (v k)² + diffusion, at a lag that suits each run.

    A weak run is best measured from end to end. A strong one stands out much sooner, and the shorter
    lag follows its bends. Diffusion across the run lengthens it on average and is subtracted;
    diffusion along it is the error.

    Parameters
    ----------
    segments : directed segments of at least two positions.
    D : (segments,) array, in length² per frame.
    intercepts : (segments,) array, what noise less blur adds to the MSD per axis, in length².

    Returns
    -------
    (segments,) speeds, in length per frame.
    """
    dimension_count = segments.xyz.shape[1]
    durations = segments.durations
    speeds = np.zeros(len(D))
    for indices, batch in batch_on_frame_grid(segments.frame, segments.xyz, segments.runs):
        lags = np.arange(batch.shape[1])
        msd = divide_or_default(*compute_pair_sums(batch, len(lags)))
        diffusion_per_axis = np.maximum(2 * D[indices, None] * lags + intercepts[indices, None], 0)
        is_clear = msd > MIN_TRANSPORT_RATIO * dimension_count * diffusion_per_axis
        chosen_lags = np.argmax(is_clear | (lags >= durations[indices, None]), axis=1)
        chosen = np.arange(len(indices)), chosen_lags
        along_fraction = 1 - chosen_lags / durations[indices]  # averaging many pairs turns part of the error into bias
        transport = msd[chosen] - (dimension_count - 1 + along_fraction) * diffusion_per_axis[chosen]  # Eq F2
        speeds[indices] = np.sqrt(np.maximum(transport, 0)) / chosen_lags
    errors = np.sqrt(2 * D * durations + np.maximum(intercepts, 0)) / durations
    return Interval.from_standard_error(speeds, ERROR_INFLATION * errors).clip(0)
