"""Keys, clicks and windows on X11. desktop_windows.py has the same functions."""

import subprocess


def find(title: str) -> int | None:
    """A visible window whose title contains this."""
    # A search by name reads the older of X11's two titles, which Qt may leave empty.
    for window in _xdotool("search", "--onlyvisible", "--class", "lbnet-upscaler"):
        if title in " ".join(_xdotool("getwindowname", window)):
            return int(window)
    return None


def focus(window: int) -> None:
    _xdotool("windowfocus", "--sync", window)


def press(keys: str) -> None:
    _xdotool("key", keys)


def click_from_corner(window: int, left: int, up: int) -> None:
    box = dict(line.split("=") for line in _xdotool("getwindowgeometry", "--shell", window))
    x, y = int(box["WIDTH"]) - left, int(box["HEIGHT"]) - up
    _xdotool("mousemove", "--window", window, x, y, "click", 1)


def _xdotool(*arguments: str | int) -> list[str]:
    command = ["xdotool", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.split()
