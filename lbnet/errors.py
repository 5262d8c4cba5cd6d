"""The errors that users are meant to read."""

from pathlib import Path

INTERRUPTED = 130
"""The exit status of a command that was stopped before its end."""


class LBNetError(Exception):
    """A problem that the user can act on. Its message is one plain sentence or two."""


class Cancelled(LBNetError):
    """The work was stopped on request."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")


def unreadable(path: Path, error: OSError) -> LBNetError:
    return LBNetError(f"Cannot read {path}: {error.strerror or error}.")
