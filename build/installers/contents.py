"""What the bundle needs beyond PyInstaller's findings, and which of those it can do without."""

import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

from installers.product import ROOT
from installers.verbatim import PACKAGES, Entry

Imports = Callable[[str], Iterable[tuple[str, str | None]]]
"""Gives the name and the path of each library that a binary links to."""

UNUSED_MODULES = (
    *("antigravity", "this", "curses", "dbm", "ensurepip", "idlelib", "pydoc_data", "readline"),
    *("tkinter", "turtle", "turtledemo", "venv"),
    *("_curses", "_curses_panel", "_dbm", "_gdbm", "_tkinter"),
    *("cuda", "fsspec", "networkx", "pkg_resources", "setuptools", "torchvision", "triton"),
    *("PySide6.QtDBus", "PySide6.QtNetwork", "pyqtgraph.examples", "pyqtgraph.opengl"),
)
_IMPORTED_BY_VERBATIM = ("filelock", "jinja2", "safetensors.torch", "typing_extensions")
_IMPORTED_FROM_C = ("_cffi_backend", "isal.igzip_lib")

_UNUSED_FILES = re.compile(
    r"""
    ^PySide6/(Qt/)?translations/
    | ^PySide6/(Qt/)?plugins/(egldevice|generic|networkinformation|tls|wayland-graphics|xcbgl)
    | ^PySide6/.*q(direct2d|eglfs|gtk3|linuxfb|minimal|pdf|virtualkeyboard|vkkhr|vnc)
    | Qt6(Egl|Network|Pdf|Qml|Quick|VirtualKeyboard) | opengl32sw
    # Windows 10 has these, and the ones under Wine are stand-ins.
    | ^(api-ms-win-.*|ucrtbase|bcryptprimitives|icu\w*)\.dll$
    # ONNX Runtime for C programs. The Python extension holds its own copy.
    | ^(onnxruntime/capi/)?(libonnxruntime\.so|onnxruntime\.dll)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SYSTEM_LIBRARY = re.compile(r"^(/usr)?/lib(32|64)?/(?!python|.*libpython)")


def hidden_imports() -> list[str]:
    """All of ours, since some are imported by name, and all that the verbatim packages may want."""
    ours = [name for package in ("lbnet", "app") for name in _modules(ROOT / package)]
    library = Path(sysconfig.get_path("stdlib"))
    packages = list(filter(find_spec, sorted(sys.stdlib_module_names - set(UNUSED_MODULES))))
    standard = [name for package in packages for name in _modules(library / package)]
    return [*ours, *packages, *standard, *_IMPORTED_BY_VERBATIM, *_IMPORTED_FROM_C]


def trimmed(entries: list[Entry]) -> list[Entry]:
    """Linux's own libraries stay out too: graphics drivers and fonts need the system's versions."""
    return [
        (name, source, kind)
        for name, source, kind in entries
        if not _UNUSED_FILES.search(name.replace("\\", "/"))
        and not _SYSTEM_LIBRARY.match(source)
        and not _is_stray_link(source, kind)
    ]


def with_pythons_libraries(entries: list[Entry], imports: Imports) -> list[Entry]:
    """A Python such as conda's needs its own libexpat, for one, though Qt found the system's."""
    modules = (source for name, source, _ in entries if "lib-dynload" in name)
    found = {name: path for module in modules for name, path in imports(module) if path}
    own = {name: path for name, path in found.items() if not _SYSTEM_LIBRARY.match(path)}
    return [(name, own.get(name, source), kind) for name, source, kind in entries]


def _is_stray_link(target: str, kind: str) -> bool:
    """PyInstaller links libraries into the top folder, which is searched first. cuDNN, when loaded
    through such a link, looks for its other parts beside the link and does not find them."""
    return kind == "SYMLINK" and Path(target).parts[0] in PACKAGES


def _modules(package: Path) -> Iterator[str]:
    for file in sorted(package.rglob("*.py")):
        parts = file.relative_to(package.parent).with_suffix("").parts
        if not {"__main__", "test", "tests"} & set(parts):
            yield ".".join(parts).removesuffix(".__init__")
