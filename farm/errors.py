"""Faults that reach the user as a message, never as a traceback."""


class JobError(Exception):
    """The job cannot be read, so nothing runs."""


class FarmError(Exception):
    """A sim, or the farm around it, cannot be run."""
