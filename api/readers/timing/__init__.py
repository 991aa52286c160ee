"""Frame numbers and the frame interval, from time stamps."""
