"""What the camera adds to every MSD of a file: localisation noise, less motion blur.

Noise σ adds the offset 2σ² per axis to each lag, and an exposure e subtracts 2De/3. One segment shows only their
sum. Both are parameters of the switching model, whose states of different D separate them.
"""

from dataclasses import dataclass

import numpy as np

from diffmodes.features.fitting.intervals import Z_95, Interval

MAX_OFFSET_RANGE = 0.4  # the noise is undetermined if the exposure's interval moves the offset by this fraction


@dataclass(frozen=True)
class CameraEstimate:
    """One file's noise and blur: MSD per axis = the motion's MSD, blurred over `exposure`, plus the track's offset.

    Attributes
    ----------
    track_offsets, track_offset_errors : (tracks,) arrays: 2σ² in length², and its standard error at `exposure`.
    offset, offset_error : the same for a typical track.
    exposure : in frames. It is 0 unless it is given or the data show blur.
    exposure_range : the lowest and highest exposure that the data allow, in frames.
    offset_shifts : the change of the offset when the exposure moves to each end of that range.
    noise_varies : whether the tracks differ in their noise.
    """

    track_offsets: np.ndarray
    track_offset_errors: np.ndarray
    offset: float
    offset_error: float
    exposure: float
    exposure_range: tuple[float, ...]
    offset_shifts: tuple[float, ...]
    noise_varies: bool = False

    @classmethod
    def from_known(cls, noise: float, exposure: float, track_count: int) -> CameraEstimate:
        """Return a camera without uncertainty. `noise` is σ per axis, and `exposure` is in frames."""
        offset = 2 * noise**2
        return cls(np.full(track_count, offset), np.zeros(track_count), offset, 0, exposure, (exposure,) * 2, (0, 0))

    @property
    def noise(self) -> Interval:
        """A typical track's σ per axis, in the length unit. NaN if it is undetermined."""
        return self._convert_to_noise(np.array(self.offset), np.array(self.offset_error))

    @property
    def track_noise(self) -> Interval:
        """Each track's σ per axis, as (tracks,) arrays in the length unit. NaN where it is undetermined."""
        return self._convert_to_noise(self.track_offsets, self.track_offset_errors)

    def _convert_to_noise(self, offsets: np.ndarray, errors: np.ndarray) -> Interval:
        """Return σ = √(offset / 2), with an interval that allows for every exposure in `exposure_range`."""
        low = offsets + min(self.offset_shifts) - Z_95 * errors
        high = offsets + max(self.offset_shifts) + Z_95 * errors
        noise = Interval(*np.sqrt(np.maximum([offsets, low, high], 0) / 2))
        return noise.keep_where(np.ptp(self.offset_shifts) <= MAX_OFFSET_RANGE * offsets)
