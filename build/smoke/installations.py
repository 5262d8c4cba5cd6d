"""Installing and removing each kind of installer, as its user would."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from bench import WINDOWS, wait_for

if WINDOWS:
    import winreg

NAME = "lbnet-upscaler"
_IN_USE = "LBNet Upscaler is installed here already, and this test would remove it."


class Archive:
    def __init__(self, installer: Path, folder: Path) -> None:
        self.installer, self.home = installer, folder / NAME

    def install(self) -> str:
        shutil.unpack_archive(self.installer, self.home.parent)
        return _size(self.home)

    def uninstall(self) -> None:
        shutil.rmtree(self.home)

    def check_removed(self) -> str:
        return "the folder is all that there is to delete"


class Deb:
    home = Path("/usr/bin")
    _files = Path("/opt") / NAME
    _entry = Path(f"/usr/share/applications/{NAME}.desktop")

    def __init__(self, installer: Path, folder: Path) -> None:
        if self._files.exists():
            sys.exit(_IN_USE)
        self.installer = installer

    def install(self) -> str:
        self._apt("install", "--no-install-recommends", self.installer)
        subprocess.run(["desktop-file-validate", self._entry], check=True)
        return _size(self._files)

    def uninstall(self) -> None:
        if self._files.exists():
            self._apt("purge", self.installer.name.partition("_")[0])

    def check_removed(self) -> str:
        for path in (self._files, self._entry, self.home / "lbnet", self.home / "lbnet-gui"):
            assert not os.path.lexists(path), f"{path} is left"
        return "nothing is left"

    def _apt(self, *arguments: str | Path) -> None:
        as_root = ["sudo"] if os.geteuid() else []
        command = [*as_root, "apt-get", "--yes", "-qq", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


class Setup:
    _LISTING = rf"Software\Microsoft\Windows\CurrentVersion\Uninstall\{NAME}"
    _OPEN_WITH = r"Software\Classes\.heic\OpenWithProgids"

    def __init__(self, installer: Path, folder: Path) -> None:
        if _registry(self._LISTING, "DisplayName") is not None:
            sys.exit(_IN_USE)
        self.installer, self.home = installer, folder / "LBNet Upscaler"
        self._users_file = self.home / "_internal" / "notes of mine.txt"
        programs = Path(os.environ["APPDATA"], "Microsoft", "Windows", "Start Menu", "Programs")
        self._shortcut = programs / "LBNet Upscaler.lnk"

    def install(self) -> str:
        began = time.monotonic()
        # NSIS takes the rest of the line as the folder, without quotes.
        subprocess.run(f'"{self.installer}" /S /D={self.home}', check=True)
        seconds = time.monotonic() - began
        self._users_file.touch()
        subprocess.run([self.installer, "/S"], check=True)  # an upgrade finds the folder itself
        assert _registry(self._LISTING, "InstallLocation") == str(self.home)
        assert self._traces() == [True, True, True], self._traces()
        return f"{_size(self.home)}, in {seconds:.0f} s; then upgraded in place"

    def uninstall(self) -> None:
        subprocess.run([self.home / "uninstall.exe", "/S"], check=True)
        # It goes on in a copy of itself, whose last act is this.
        wait_for("the uninstaller", lambda: _registry(self._LISTING, "DisplayName") is None)

    def check_removed(self) -> str:
        assert not any(self._traces()), self._traces()
        left = sorted(self.home.rglob("*"))
        assert left == [self._users_file.parent, self._users_file], left
        return "only the user's own file is left"

    def _traces(self) -> list[bool]:
        return [
            _registry(self._LISTING, "DisplayName") is not None,
            _registry(self._OPEN_WITH, "LBNetUpscaler.Picture") is not None,
            self._shortcut.exists(),
        ]


def installation_for(installer: Path, folder: Path) -> Archive | Deb | Setup:
    return {".deb": Deb, ".exe": Setup}.get(installer.suffix, Archive)(installer, folder)


def _registry(key: str, name: str) -> str | None:
    try:
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, key) as opened:
            return winreg.QueryValueEx(opened, name)[0]
    except FileNotFoundError:
        return None


def _size(folder: Path) -> str:
    sizes = [file.lstat().st_size for file in folder.rglob("*") if not file.is_dir()]
    return f"{len(sizes):,} files, {sum(sizes) / 1e6:.0f} MB"
