"""Errors that a user can act on. The command line prints them without a traceback."""


class BurstflowError(Exception):
    """A problem whose message names its cause and its remedy."""


class InputError(BurstflowError, ValueError):
    """The data, a file or an option cannot be used as given."""


class OutputError(BurstflowError, OSError):
    """A result cannot be written where it was asked for."""


class FitError(BurstflowError, RuntimeError):
    """The input was acceptable, but no usable model came of it."""
