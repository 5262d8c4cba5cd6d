"""Where the product keeps things, and how it writes them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from lbnet.errors import LBNetError

RESOURCES = Path(__file__).resolve().parent.parent / "resources"


def data_folder() -> Path:
    """The home of the user's models, runs, settings and log. LBNET_HOME moves it."""
    default = platformdirs.user_data_path("lbnet-upscaler", appauthor=False)
    return Path(os.environ.get("LBNET_HOME") or default)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a hidden file to write, which takes the name `path` only once it is whole."""
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise LBNetError(f"Cannot write {path}: {error.strerror or error}.") from error
