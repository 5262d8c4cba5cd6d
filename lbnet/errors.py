"""The errors that users are meant to read."""


class LBNetError(Exception):
    """A problem that the user can act on. Its message is one plain sentence or two."""


class Cancelled(LBNetError):
    """The work was stopped on request."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")
