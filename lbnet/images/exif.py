"""EXIF for the outputs whose tags libvips does not keep up to date: TIFF, and Pillow's images."""

from collections.abc import Container
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

Tree = dict[int, Any]  # tags and their values; a sub-directory is a Tree in turn


def as_tree(tags: Image.Exif, only: Container[int] | None = None) -> Tree:
    """The tags of the main picture. The thumbnail's directory is left behind."""
    return _expand(tags, {tag: tags[tag] for tag in list(tags) if only is None or tag in only})


def _expand(tags: Image.Exif, directory: Tree) -> Tree:
    tree: Tree = {}
    for tag, value in directory.items():
        if tag in (IFD.Exif, IFD.GPSInfo, IFD.Interop):
            if children := _expand(tags, tags.get_ifd(tag)):
                tree[tag] = children
        else:
            # Pillow reads text as Latin-1 but writes it as ASCII; bytes pass unchanged.
            tree[tag] = _Verbatim(value) if isinstance(value, str) else value
    return tree


class _Verbatim(str):
    def encode(self, encoding: str = "latin-1", errors: str = "replace") -> bytes:
        return str.encode(self, "latin-1", errors)


def updated(block: bytes, size: tuple[int, int], dpi: tuple[float, float] | None) -> Tree:
    """A block's tags, for an upright picture of this size and resolution."""
    tags = Image.Exif()
    tags.load(block)
    tree = as_tree(tags)
    facts: Tree = {Base.Orientation: 1, Base.ImageWidth: size[0], Base.ImageLength: size[1]}
    if dpi:
        facts |= {Base.XResolution: dpi[0], Base.YResolution: dpi[1], Base.ResolutionUnit: 2}
    tree |= {tag: value for tag, value in facts.items() if tag in tree}
    if IFD.Exif in tree:
        tree[IFD.Exif] |= {Base.ExifImageWidth: size[0], Base.ExifImageHeight: size[1]}
    return tree


def pack(tree: Tree) -> bytes:
    tags = Image.Exif()
    tags.update(tree)
    return tags.tobytes()
