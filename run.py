"""Set up this checkout, then use it.

python run.py [FILE_OR_FOLDER...]   open the window
python run.py test [ARGUMENT...]    run the tests
python run.py lbnet [ARGUMENT...]   run the command line
python run.py setup                 only install, with the development tools
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
CONSTRAINTS = ROOT / "build" / "constraints.txt"


def install_python_packages(extras: str) -> None:
    """Into .venv, and again only when the requirements change."""
    stamp = ENVIRONMENT / f"installed{extras}"
    requirements = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()
    enough = stamp, ENVIRONMENT / "installed[dev]"
    if any(file.exists() and file.read_bytes() == requirements for file in enough):
        return
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PROGRAMS / "python", "-m", "pip", "install", "--constraint", CONSTRAINTS]
    subprocess.run([*pip, "--editable", f".{extras}"], cwd=ROOT, stdout=sys.stderr, check=True)
    stamp.write_bytes(requirements)


def install_qt_libraries() -> None:
    """On Debian and Ubuntu. Elsewhere the window names what is missing."""
    from app.system import missing_packages

    if not shutil.which("apt-get") or not (missing := missing_packages()):
        return
    packages = sorted({debian for debian, _fedora in missing})
    print(f"Qt needs these system packages: {' '.join(packages)}", file=sys.stderr)
    apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
    subprocess.run([*apt, "update"], check=False)
    subprocess.run([*apt, "install", "--yes", "--no-install-recommends", *packages], check=True)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is how an old Python finds out
        sys.exit("LBNet Upscaler needs Python 3.11 or later.")
    action = arguments.pop(0) if arguments[:1] in (["test"], ["lbnet"], ["setup"]) else "window"
    try:
        install_python_packages("[dev]" if action in ("test", "setup") else "")
        if action != "lbnet":
            install_qt_libraries()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The set-up failed: {error}")
    if action == "setup":
        return 0
    if action == "test":
        return subprocess.call([PROGRAMS / "pytest", *arguments], cwd=ROOT)
    module = "lbnet" if action == "lbnet" else "app"
    command = [PROGRAMS / "python", "-P", "-m", module, *arguments]  # -P: never the user's ./app
    if os.name != "nt":  # so that Ctrl-C reaches the program alone, and it can save
        os.execv(command[0], command)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
