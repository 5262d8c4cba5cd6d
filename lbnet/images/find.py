"""Finding the pictures in a folder."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from lbnet.errors import LBNetError
from lbnet.images.formats import READABLE_SUFFIXES

OnError = Callable[[Path, LBNetError], None]


def find_pictures(
    folder: Path, exclude: Path | None = None, on_error: OnError | None = None
) -> list[Path]:
    """The picture files under `folder`, sorted, without hidden ones or those under `exclude`.

    A folder that cannot be listed raises, unless `on_error` is there to be told of it.
    """
    visited = {exclude.resolve()} if exclude else set()
    return list(_walk(folder, visited | {folder.resolve()}, on_error))


def _walk(folder: Path, visited: set[Path], on_error: OnError | None) -> Iterator[Path]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(Path(entry) for entry in listing if not _is_hidden(entry))
    except OSError as cause:
        error = LBNetError(f"Cannot open the folder {folder}: {cause.strerror}.")
        if on_error is None:
            raise error from cause
        on_error(folder, error)
        return
    for path in entries:
        if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises if access is denied
            if path.suffix.lower() in READABLE_SUFFIXES:
                yield path
        elif (real := path.resolve()) not in visited:  # links can lead in a circle
            visited.add(real)
            yield from _walk(path, visited, on_error)


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith("."):
        return True
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0)
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN)
