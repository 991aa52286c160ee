"""The figures of Dosset 2016, one script each.

They share model.py (the trained network and its thresholds), evaluation.py (the test tracks and their scores),
recordings.py (the stand-ins for the paper's recordings) and drawing.py.
"""
