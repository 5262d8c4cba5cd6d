"""Finds out before Qt starts whether it can. Qt itself would abort with a misleading message."""

import ctypes
import logging
import os
import shutil
import subprocess
import sys
from importlib import import_module

# library: (Debian or Ubuntu package, Fedora package)
QT_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
}
WAYLAND_LIBRARIES = {
    "libwayland-client.so.0": ("libwayland-client0", "libwayland-client"),
    "libwayland-cursor.so.0": ("libwayland-cursor0", "libwayland-cursor"),
}
X11_LIBRARIES = {
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-util.so.1": ("libxcb-util1", "xcb-util"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-render.so.0": ("libxcb-render0", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-shm.so.0": ("libxcb-shm0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxcb-xkb.so.1": ("libxcb-xkb1", "libxcb"),
}


def qt_problem() -> str | None:
    """Why the window cannot open on this machine, and what to do about it."""
    if sys.platform == "linux" and (problem := _linux_problem()):
        return problem
    try:
        import_module("PySide6.QtWidgets")
    except ImportError as error:
        return f"The window cannot open, because Qt did not load: {error}"
    return None


def report_without_qt(problem: str) -> None:
    """Say it wherever the user may look: a start from the desktop has no terminal."""
    logging.getLogger(__name__).error("%s", problem)
    print(problem, file=sys.stderr)
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, problem, "LBNet Upscaler", 0x10)
    elif not sys.stderr.isatty() and (notifier := shutil.which("notify-send")):
        subprocess.run([notifier, "LBNet Upscaler", problem], check=False, capture_output=True)


def missing_packages() -> list[tuple[str, str]]:
    """The Debian and Fedora names of each Linux library that Qt needs here and cannot load."""
    extras = {"xcb": X11_LIBRARIES, "wayland": WAYLAND_LIBRARIES}.get(_platform() or "", {})
    return [names for library, names in (QT_LIBRARIES | extras).items() if not _loads(library)]


def _linux_problem() -> str | None:
    if _platform() is None:
        return "The window needs a desktop, and DISPLAY is not set. Without one, use: lbnet upscale"
    if not (missing := missing_packages()):
        return None
    debian, fedora = (" ".join(dict.fromkeys(packages)) for packages in zip(*missing, strict=True))
    return (
        "The window needs system libraries that are not installed.\n"
        f"On Debian or Ubuntu: sudo apt install {debian}\n"
        f"On Fedora: sudo dnf install {fedora}"
    )


def _platform() -> str | None:
    if chosen := os.environ.get("QT_QPA_PLATFORM"):
        return chosen
    if os.environ.get("WAYLAND_DISPLAY"):
        return "wayland"
    return "xcb" if os.environ.get("DISPLAY") else None


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
