"""Keys, clicks and windows on Windows. desktop_x11.py has the same functions."""

import ctypes
from ctypes import wintypes

_user32 = ctypes.windll.user32
_user32.SetProcessDPIAware()
_KEYS = {"ctrl": 0x11, "Return": 0x0D, "Tab": 0x09, "space": 0x20}
_KEY_UP, _LEFT_DOWN, _LEFT_UP = 2, 2, 4


def find(title: str) -> int | None:
    """A visible window whose title contains this."""
    text, window = ctypes.create_unicode_buffer(512), 0
    while window := _user32.FindWindowExW(None, window, None, None):
        _user32.InternalGetWindowText(window, text, len(text))
        if title in text.value and _user32.IsWindowVisible(window):
            return window
    return None


def focus(window: int) -> None:
    _user32.SetForegroundWindow(window)


def press(keys: str) -> None:
    codes = [_KEYS.get(key) or ord(key.upper()) for key in keys.split("+")]
    for code in codes:
        _user32.keybd_event(code, _user32.MapVirtualKeyW(code, 0), 0, 0)
    for code in reversed(codes):
        _user32.keybd_event(code, _user32.MapVirtualKeyW(code, 0), _KEY_UP, 0)


def click_from_corner(window: int, left: int, up: int) -> None:
    box = wintypes.RECT()
    _user32.GetClientRect(window, ctypes.byref(box))
    scale = _user32.GetDpiForWindow(window) / 96
    point = wintypes.POINT(box.right - round(left * scale), box.bottom - round(up * scale))
    _user32.ClientToScreen(window, ctypes.byref(point))
    _user32.SetCursorPos(point.x, point.y)
    for event in (_LEFT_DOWN, _LEFT_UP):
        _user32.mouse_event(event, 0, 0, 0, 0)
