"""Comic books (.cbz): zip archives of pages. Nothing in one is ever unpacked to the disk."""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from threading import Event
from typing import TYPE_CHECKING, Self

from lbnet.batch.saving import Destination
from lbnet.errors import Cancelled, LBNetError, unreadable
from lbnet.files import atomic_write
from lbnet.images.formats import DEFAULT_FORMAT, READABLE_SUFFIXES, SaveOptions, format_of
from lbnet.images.metadata.mark import MARK
from lbnet.images.parallel import in_order

if TYPE_CHECKING:
    from lbnet.images.header import Header
    from lbnet.images.picture import Picture

COMIC_SUFFIX = ".cbz"
MOST_ENTRIES = 20_000
LARGEST_PAGE = 256 << 20
# Pages are compressed already, so an honest archive unpacks to little more than its own size.
UNPACKED_ALLOWANCE, UNPACKED_RATIO = 256 << 20, 20
PAGES_AT_ONCE = 2
"""One is encoded while the next is computed."""
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError)

Enlarger = Callable[[str], "Picture | None"]
_NewPage = tuple[bytes, list[str]] | None


def is_comic(path: Path) -> bool:
    return path.suffix.lower() == COMIC_SUFFIX


def is_our_comic(path: Path) -> bool:
    with suppress(LBNetError), Comic(path) as comic:
        return comic.is_marked
    return False


class Comic:
    """An open archive that is within the limits. Its pages can be read from any thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading():
            if path.exists() and not path.is_file():  # opening a pipe would wait for ever
                raise LBNetError(f"{path} is not a file.")
            self._archive = zipfile.ZipFile(path)
            size = path.stat().st_size
        entries = self._archive.infolist()
        self.pages = [entry.filename for entry in entries if _is_page(entry)]
        # On each page's entry, since the archive's own comment may hold the comic's tags.
        self.is_marked = any(entry.comment == MARK for entry in entries)
        if objection := _objection(entries, size):
            self._archive.close()
            raise LBNetError(f"{path} {objection}.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    def header(self, page: str) -> "Header":
        from lbnet.images.read import decode_header

        return decode_header(self._content(page), self.title(page))

    def read(self, page: str, accept_damage: bool = False) -> "Picture":
        from lbnet.images.read import decode_picture

        return decode_picture(self._content(page), self.title(page), accept_damage)

    def title(self, page: str) -> str:
        return f"{page} in {self.path}"

    def save(
        self, destination: Destination, enlarged: Enlarger, stop: Event | None = None
    ) -> list[str]:
        """Write a copy with the pages that `enlarged` gives. For None, a page stays as it is."""
        destination.guard()
        notices = []

        def encode(page: str) -> _NewPage:
            return _encode(page, enlarged, destination.options)

        with (
            atomic_write(destination.path, destination.may_replace) as partial,
            zipfile.ZipFile(partial, "w") as copy,
            closing(in_order(encode, self.pages, PAGES_AT_ONCE)) as new_pages,
        ):
            copy.comment = self._archive.comment
            for entry in self._archive.infolist():
                page = next(new_pages) if _is_page(entry) else None
                if stop and stop.is_set():
                    raise Cancelled
                if page is None:
                    self._copy(entry, copy)
                else:
                    copy.writestr(_CopiedEntry(entry, is_new=True), page[0])
                    notices += page[1]
        return list(dict.fromkeys(notices))

    def _content(self, page: str) -> bytes:
        entry = self._archive.getinfo(page)
        with self._reading(), self._archive.open(entry) as file:
            return file.read(entry.file_size)  # a plain read() would believe a lying entry

    def _copy(self, entry: zipfile.ZipInfo, copy: zipfile.ZipFile) -> None:
        try:
            with self._archive.open(entry) as old, copy.open(_CopiedEntry(entry), "w") as new:
                shutil.copyfileobj(old, new)
        except _DAMAGE as error:
            raise LBNetError(f"{self.title(entry.filename)} is damaged or cut short.") from error

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unreadable(self.path, error) from error
        except _DAMAGE as error:
            raise LBNetError(f"{self.path} is damaged, or is not a zip archive.") from error


class _CopiedEntry(zipfile.ZipInfo):
    def __init__(self, old: zipfile.ZipInfo, is_new: bool = False) -> None:
        super().__init__(old.filename, old.date_time)
        for kept in ("create_system", "external_attr", "file_size", "compress_type", "comment"):
            setattr(self, kept, getattr(old, kept))
        self._name_flag, self._name = old.flag_bits & _UTF8_NAME, old.orig_filename
        if is_new:
            self.compress_type, self.comment = zipfile.ZIP_STORED, MARK
            self._name += "" if format_of(Path(old.filename)) else DEFAULT_FORMAT.suffix

    def _encodeFilenameFlags(self) -> tuple[bytes, int]:
        """The bytes that were read. zipfile would garble a name in Shift JIS, for one."""
        encoding = "utf-8" if self._name_flag else "cp437"
        return self._name.encode(encoding), self.flag_bits & ~_UTF8_NAME | self._name_flag


def _is_page(entry: zipfile.ZipInfo) -> bool:
    name = PurePosixPath(entry.filename)
    is_hidden = name.name.startswith(".")  # macOS puts a ._01.jpg beside each 01.jpg
    return name.suffix.lower() in READABLE_SUFFIXES and not is_hidden and not entry.is_dir()


def _objection(entries: list[zipfile.ZipInfo], size: int) -> str | None:
    pages = list(filter(_is_page, entries))
    unpacked = sum(entry.file_size for entry in entries)
    if len(entries) > MOST_ENTRIES:
        return f"holds {len(entries):,} files; the limit is {MOST_ENTRIES:,}"
    if unpacked > UNPACKED_ALLOWANCE + UNPACKED_RATIO * size:
        return f"would unpack to {unpacked / 1e6:,.0f} MB, past the limit for a comic of its size"
    if any(page.file_size > LARGEST_PAGE for page in pages):
        return f"has a page past the limit of {LARGEST_PAGE >> 20} MB"
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        return "needs a password. Pack it again without one"
    # zipfile unpacks the other methods with no bound on memory.
    if {entry.compress_type for entry in entries} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        return "is compressed in an unusual way. Pack it again as a plain zip"
    if len({page.filename for page in pages}) < len(pages):
        return "has two pages of one name"
    return None if pages else "has no pages"


def _encode(page: str, enlarged: Enlarger, options: SaveOptions) -> _NewPage:
    from lbnet.images.write import encode_picture

    if (picture := enlarged(page)) is None:
        return None
    own = format_of(Path(page))
    content, notices = encode_picture(
        picture, replace(options, format=(own or DEFAULT_FORMAT).name)
    )
    if own is None:
        notices.append(f"Its {Path(page).suffix} pages became PNG, with .png added to their names.")
    return content, notices
