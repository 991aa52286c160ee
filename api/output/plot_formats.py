"""The file formats in which plots can be saved."""

PLOT_FORMATS = ("png", "pdf", "svg")
