"""The one exception that means "your input needs fixing"."""


class AnyShotError(ValueError):
    """A problem with data, a config or a checkpoint. Tools print it without a traceback."""
