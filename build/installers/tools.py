"""Finding and running other programs."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path


def require(packages: Mapping[str, str]) -> None:
    """Stop before any work if a program is missing. `packages` maps it to where it comes from."""
    missing = [f"  {name}: {source}" for name, source in packages.items() if not shutil.which(name)]
    if missing:
        sys.exit("\n".join(["These programs are needed and not on PATH:", *missing]))


def run(
    *command: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> None:
    subprocess.run(command, env={**os.environ, **(env or {})}, cwd=cwd, check=True)


def output(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.check_output(command, cwd=cwd, text=True).strip()


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
