"""From tracks to modes and segments. Start reading at segmentation.py.

The methods are dosset.py, wagner.py and deep.py, each with its training beside it.
"""
