"""Writes the licence of everything that is shipped into the bundle."""

import platform
import re
import shutil
import sys
import sysconfig
from importlib.metadata import Distribution, distributions
from pathlib import Path

from installers.product import BUILD, ROOT
from installers.verbatim import Entry

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)


def write(bundle: Path, shipped: list[Entry]) -> None:
    shutil.copy(ROOT / "LICENSE", bundle / "LICENSE.txt")
    folder = bundle / "licences"
    shutil.copytree(BUILD / "licences", folder)
    sources = {Path(source) for _, source, _ in shipped if source}
    for package in distributions():
        files = [Path(str(file.locate())) for file in package.files or ()]
        if not sources.isdisjoint(files):
            _join(folder / f"{package.name}-{package.version}.txt", _summary(package), files)
    _write_for_python(folder / f"Python-{platform.python_version()}.txt")


def _summary(package: Distribution) -> str:
    """Some packages state their licence only here. It also says where their source is."""
    fields = ("Name", "Version", "License-Expression", "License", "Home-page", "Project-URL")
    return "\n".join(
        f"{field}: {value}" for field in fields for value in package.metadata.get_all(field) or ()
    )


def _write_for_python(target: Path) -> None:
    home = Path(sys.base_prefix)
    files = [
        *home.glob("LICENSE*.txt"),
        *Path(sysconfig.get_path("stdlib")).glob("LICENSE.txt"),
        *sorted(home.glob("licences/**/*")),
    ]
    if not files:
        sys.exit(f"Python's licence is not in {home}.")
    _join(target, "Python and the libraries that it comes with", files)


def _join(target: Path, summary: str, files: list[Path]) -> None:
    """One text for each package, since torch's tree of licences is too deep for Windows."""
    parts = [summary]
    for file in files:
        name = "/".join(file.parts[-3:])
        is_text = file.suffix.lower() not in (".py", ".pyc", ".pyi", ".docx", ".rtf")
        if _LICENCE_FILE.search(name) and file.is_file() and is_text:
            text = file.read_text(encoding="utf-8", errors="replace")
            parts.append(f"===== {file.parent.name}/{file.name} =====\n\n{text}")
    target.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
