"""A Windows Python under Wine, and what Wine 8 needs to run it. None of this is shipped."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from installers.environment import Environment
from installers.product import ROOT
from installers.tools import emptied, output, run

PYTHON_VERSION = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
ICU_VERSION = 78
_LINKER, _OBJDUMP = "x86_64-w64-mingw32-ld", "x86_64-w64-mingw32-objdump"
_OVERRIDES = (
    "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",  # these would open dialogs
    "wbemprox=",  # Python's `platform` asks WMI, and would go on to a function that Wine lacks
    "ucrtbase=n,b",  # NumPy needs Microsoft's own
    # Wine would use its own in place of those that we ship.
    "vcruntime140,vcruntime140_1,msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait=n",
)
PROGRAMS = {
    "wine": "apt install wine wine64",
    _LINKER: "apt install binutils-mingw-w64-x86-64",
    "micromamba": "https://mamba.readthedocs.io",
}


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


class WineEnvironment(Environment):
    windows = True

    def __init__(self, work: Path) -> None:
        super().__init__(work)
        self.python = self.home / "python.exe"
        self._packages = self.home / "Lib" / "site-packages"
        self._prefix = work / "prefix"
        self._system = self._prefix / "drive_c" / "windows" / "system32"
        self._variables = {
            "WINEPREFIX": str(self._prefix),
            "WINEARCH": "win64",
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": ";".join(_OVERRIDES),
            "WINEPATH": windows_path(self.home / "Library" / "bin"),
            "KMP_AFFINITY": "disabled",  # torch's OpenMP stops with error 179 otherwise
            "LC_ALL": "C.UTF-8",
        }

    def prepare(self, torch: str) -> None:
        if not self.python.exists():
            self._create_python()
        target = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION)
        self._install(torch, ["--python", sys.executable, "--target", self._packages, *target])
        # shutil does without this function if it is absent, but Wine's aborts the program.
        (self._packages / "wine.pth").write_text("import _winapi; del _winapi.CopyFile2\n")
        if not (self._system / "icuuc.dll").exists():
            self._create_prefix()

    def run_python(self, *arguments: str | Path) -> None:
        texts = (windows_path(part) if isinstance(part, Path) else part for part in arguments)
        self._wine(self.python, *texts)

    def _wine(self, *command: str | Path) -> None:
        """Output goes through a pipe, since Python under Wine cannot write to a redirected file."""
        variables = os.environ | self._variables
        with subprocess.Popen(
            ["wine", *command],
            env=variables,
            cwd=self.work,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            for line in process.stdout or ():
                print(line, end="", flush=True)
        subprocess.run(["wineserver", "--wait"], env=variables, check=False)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)

    def _create_python(self) -> None:
        _conda_create(self.home, f"python={PYTHON_VERSION}")
        for misplaced in ("lib", "bin"):  # on Windows "lib" would hide "Lib"
            shutil.rmtree(self.home / misplaced, ignore_errors=True)
        # Python's own libraries are separate packages here, each with its licence.
        for record in (self.home / "conda-meta").glob("*.json"):
            package = json.loads(record.read_bytes())
            texts = Path(package["extracted_package_dir"]) / "info" / "licenses"
            if texts.is_dir() and any(name.endswith(".dll") for name in package["files"]):
                shutil.copytree(texts, self.home / "licences" / package["name"])

    def _create_prefix(self) -> None:
        self._wine("wineboot", "--init")
        self._wine("winecfg", "-v", "win10")
        self._put_in_system(self.home / "ucrtbase.dll")
        # Whatever is written in Rust takes its random numbers from here.
        self._forward("bcryptprimitives", {"ProcessPrng": "advapi32.SystemFunction036"})
        self._provide_icu()

    def _provide_icu(self) -> None:
        """Qt uses the icuuc.dll of Windows 10. Here one that forwards to a full ICU stands in."""
        icu = emptied(self.work / "icu")
        _conda_create(icu, f"icu={ICU_VERSION}")
        for part in ("uc", "dt"):
            self._put_in_system(icu / "Library" / "bin" / f"icu{part}{ICU_VERSION}.dll")
        imports = output(_OBJDUMP, "-p", self._packages / "PySide6" / "Qt6Core.dll")
        names = sorted(set(re.findall(r"\b(?:ucnv|UCNV)_\w+", imports)))
        self._forward("icuuc", {name: f"icuuc{ICU_VERSION}.{name}_{ICU_VERSION}" for name in names})

    def _forward(self, library: str, functions: dict[str, str]) -> None:
        """Install a library that has no code, only names that point into other libraries."""
        definition, result = self.work / f"{library}.def", self.work / f"{library}.dll"
        forwards = (f"{name} = {target}" for name, target in functions.items())
        definition.write_text("\n".join([f"LIBRARY {result.name}", "EXPORTS", *forwards, ""]))
        run(_LINKER, "--shared", "-e", "0", "-o", result, definition)
        self._put_in_system(result)

    def _put_in_system(self, library: Path) -> None:
        (self._system / library.name).unlink(missing_ok=True)  # it may link to Wine's own
        shutil.copy(library, self._system)


def _conda_create(folder: Path, package: str) -> None:
    channel = ("--override-channels", "--channel", "conda-forge", "--platform", "win-64")
    run("micromamba", "create", "--yes", "--quiet", "--prefix", folder, *channel, package)
