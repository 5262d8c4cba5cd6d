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


class AlreadyExists(LBNetError):
    """A file has the name that a result was to take, and nobody said to replace it."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} already exists, and was left as it is.")
        self.path = path


def unreadable(path: Path, error: OSError) -> LBNetError:
    return LBNetError(f"Cannot read {path}: {error.strerror or error}.")


def lacks_memory(error: BaseException) -> bool:
    """torch and ONNX Runtime tell of a failed allocation on the CPU in words alone."""
    in_words = any(x in str(error) for x in ("DefaultCPUAllocator", "Failed to allocate memory"))
    return in_words or isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"


def explain(error: BaseException) -> LBNetError | None:
    """The line for a failure that the system or a file's name caused. None: our own fault."""
    if isinstance(error, LBNetError):
        return error
    if isinstance(error, MemoryError):
        return LBNetError("There is not enough memory.")
    if isinstance(error, UnicodeEncodeError):
        around = error.object[: error.end].rpartition("\n")[2][-200:]
        return LBNetError(f"A name that is not valid UTF-8 cannot be used. Rename {around}…")
    if isinstance(error, OSError):
        place = f"Cannot use {error.filename}: " if error.filename else ""
        return LBNetError(f"{place}{error.strerror or error}.")
    return None
