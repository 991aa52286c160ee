"""Simulators for each mode, tracks that switch between them, and a camera.

The papers' training sets are dosset.py and wagner.py, which use free.py, traps.py and subdiffusion.py.
"""

from diffmodes.sim.camera import Camera, simulate
from diffmodes.sim.free import directed, immobile, normal
from diffmodes.sim.gaussian import fractional
from diffmodes.sim.modes import MODES
from diffmodes.sim.other_traps import box, soft_trap
from diffmodes.sim.recording import Recording, add_noise
from diffmodes.sim.subdiffusion import weierstrass
from diffmodes.sim.switching import Plan, Variant, plan, random_plan
from diffmodes.sim.traps import confined

__all__ = [
    "MODES", "Camera", "Plan", "Recording", "Variant", "add_noise", "plan", "random_plan", "simulate",
    "normal", "directed", "confined", "box", "soft_trap", "fractional", "weierstrass", "immobile",
]  # fmt: skip
