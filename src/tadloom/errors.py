"""The failures that a user should read as a message, not a traceback."""


class TadloomError(Exception):
    """A run could not finish, for example because a worker died or the disk is full."""


class InputError(TadloomError, ValueError):
    """An input or option cannot be used. The message names the file, the cause and the remedy."""
