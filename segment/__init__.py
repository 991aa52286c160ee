"""From tracks to modes and segments.

This level holds the papers' methods: dosset.py and wagner.py, each with its training beside it. Both slide windows
(windows.py) and return `Labels`. The subpackages are our additions, and pipeline/ runs them in order.
"""
