"""Blame by experiment: a failure's frames are run again with one thing changed. Start at `investigation.py`."""
