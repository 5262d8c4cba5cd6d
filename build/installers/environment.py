"""The Python that PyInstaller runs in, holding the app's dependencies and little else."""

import sys
from collections.abc import Sequence
from pathlib import Path

from installers.product import BUILD, ROOT
from installers.tools import run


class Environment:
    """A virtual environment for the running system."""

    windows = sys.platform == "win32"

    def __init__(self, work: Path) -> None:
        self.work = work
        self.home = work / "python"
        self.python = self.home / ("Scripts/python.exe" if self.windows else "bin/python")

    def prepare(self, torch: str) -> None:
        """Create it or bring it up to date. `torch` is "cpu", "pypi", or a CUDA tag as "cu132"."""
        if not self.python.exists():
            run("uv", "venv", "--python", sys.executable, self.home)
        self._install(torch, ["--python", self.python])

    def run_python(self, *arguments: str | Path) -> None:
        run(self.python, *arguments, cwd=self.work)

    def _install(self, torch: str, destination: Sequence[str | Path]) -> None:
        on_pypi = torch == "pypi" or (torch == "cpu" and self.windows)
        edition = self.work / f"torch-{torch}"
        run(
            *("uv", "pip", "install", "--exact", "--only-binary", "torch", *destination),
            # Another edition's torch would satisfy uv too.
            *(() if edition.exists() else ("--reinstall-package", "torch")),
            *(() if on_pypi else ("--torch-backend", torch)),
            *("-r", "pyproject.toml", "-c", (BUILD / "constraints.txt").relative_to(ROOT)),
            "pyinstaller>=6.22,<7",
            cwd=ROOT,
        )
        for former in self.work.glob("torch-*"):
            former.unlink()
        edition.touch()
