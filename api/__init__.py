"""Find the diffusion mode of every position in single-particle tracks.

tracks = diffmodes.read_tracks("tracks.xml", pixel_size=0.16)
result = diffmodes.analyze(tracks)
result.save("out")
"""

# Lazy, because the command must set its BLAS thread count before NumPy loads.
from diffmodes.version import __version__
lazy from diffmodes.analysis import analyze
lazy from diffmodes.loading import load_result
lazy from diffmodes.readers.track_file import read_tracks
lazy from diffmodes.readers.tracks import Tracks
lazy from diffmodes.result import Result
lazy from diffmodes.segment.errors import InputError

__all__ = ["InputError", "Result", "Tracks", "__version__", "analyze", "load_result", "read_tracks"]
