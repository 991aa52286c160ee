"""The labelled tracks of `diffmodes simulate` and `diffmodes demo`."""

import numpy as np

from diffmodes.cli.scenario import Scenario
from diffmodes.readers.limits import MAX_POSITIONS
from diffmodes.segment.errors import InputError
from diffmodes.segment.pipeline.limits import require_positive
from diffmodes.segment.pipeline.options import Options
from diffmodes.sim.camera import Camera, simulate
from diffmodes.sim.modes import LABEL_NAMES
from diffmodes.sim.switching import random_plan
from diffmodes.tables.table import Table, make_constant_column


def simulate_table(scenario: Scenario, seed: int) -> Table:
    """Simulate tracks that switch between modes, scattered over a square field of view.

    The table has the true mode in `truth`. It names its units, so that it can be read without options.
    """
    _validate_scenario(scenario)
    rng = np.random.default_rng(seed)
    modes = Options(modes=scenario.modes).allowed
    parameters = {name: getattr(scenario, name) for name in ("D", "speed", "radius", "alpha")}
    stretches = random_plan(rng, scenario.tracks, scenario.frames, modes, scenario.dwell, **parameters)
    camera = Camera(scenario.noise, scenario.exposure / scenario.dt, scenario.missed)
    recording = simulate(rng, stretches, camera, scenario.dt, scenario.dims)

    field_width = 3 * np.sqrt(scenario.tracks * scenario.D * scenario.dt * scenario.frames)
    origins = rng.uniform(0, field_width, (scenario.tracks, scenario.dims))
    xyz = recording.xyz + origins[recording.track]
    return {
        "track": recording.track,
        "frame": recording.frame,
        "time_s": recording.frame * scenario.dt,
        **dict(zip("xyz", xyz.T)),
        "unit": make_constant_column("µm", len(xyz)),
        "truth": np.array(LABEL_NAMES, dtype=object)[recording.mode],
    }


def _validate_scenario(scenario: Scenario) -> None:
    """Refuse values that are unphysical or past the size limit."""
    for name in ("tracks", "frames", "dwell", "dt", "D", "speed", "radius"):
        require_positive(f"`{name}`", getattr(scenario, name))
    limits = {
        "dims": (2, 3),
        "alpha": (0.01, 1.99),
        "noise": (0, 1e6),
        "exposure": (0, scenario.dt),
        "missed": (0, 0.9),
    }
    for name, (minimum, maximum) in limits.items():
        if not minimum <= getattr(scenario, name) <= maximum:
            raise InputError(f"`{name}` must be from {minimum:g} to {maximum:g}")
    if scenario.tracks * scenario.frames > MAX_POSITIONS:
        raise InputError(f"`tracks` times `frames` is over {MAX_POSITIONS:,} positions, which is the limit")
