"""Builds the installers into dist/, and tries them. See docs/install.md."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from installers import linux, nsis, wine
from installers.environment import Environment
from installers.product import BUILD, NAME, ROOT
from installers.tools import require

DIST = ROOT / "dist"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--wine", action="store_true", help="build for Windows on Linux")
    option(
        "--torch",
        default="cpu",
        help="cpu (default), a CUDA build such as cu132, or pypi for whichever the index has",
    )
    option("--quick", action="store_true", help="compress lightly, and make no tar.xz")
    option("--no-archive", action="store_true", help="on Linux, make only the .deb")
    option("--work", type=Path, default=DIST / "work", help="a folder that is kept between builds")
    option("--smoke", type=Path, metavar="INSTALLER", help="install, try and remove this; no build")
    return parser.parse_args()


def build(environment: Environment, torch: str, quick: bool, archive: bool) -> list[Path]:
    packer = nsis if environment.windows else linux
    require(packer.PROGRAMS)
    environment.prepare(torch)
    work = environment.work
    environment.run_python(
        *("-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", BUILD / "lbnet.spec"),
        *("--workpath", work / "pyinstaller", "--distpath", work / "bundle"),
    )
    DIST.mkdir(exist_ok=True)
    bundle = work / "bundle" / NAME
    files = packer.pack(bundle, work, DIST, quick)
    return [*files, linux.archive(bundle, DIST)] if archive and packer is linux else files


def main() -> None:
    options = parse_arguments()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # PyInstaller imports what it bundles
    require({"uv": "pip install uv"} | (wine.PROGRAMS if options.wine else {}))
    kind = wine.WineEnvironment if options.wine else Environment
    work = options.work.resolve() / ("wine" if options.wine else sys.platform)
    work.mkdir(parents=True, exist_ok=True)
    environment = kind(work)
    if options.smoke:
        if not environment.python.exists():
            environment.prepare(options.torch)
        environment.run_python("-Xutf8", BUILD / "smoke", options.smoke.resolve(), DIST / "smoke")
        return
    archive = not (options.quick or options.no_archive)
    for file in build(environment, options.torch, options.quick, archive):
        print(f"{file}  {file.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} failed with status {error.returncode}.")
