"""Set up this checkout, then use it.

python run.py [FILE_OR_FOLDER...]   open the window
python run.py test [ARGUMENT...]    run the tests
python run.py lbnet [ARGUMENT...]   run the command line
python run.py setup                 only install, with the development tools
"""

from __future__ import annotations  # an old Python must get far enough to find the right one

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
CONSTRAINTS = ROOT / "build" / "constraints.txt"
WINDOWS = sys.platform == "win32"
# The newest Python for which ONNX Runtime and pi-heif have wheels.
VERSION = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
LONGEST_ROOT = 50  # Windows allows 260 characters, and torch's own paths take most of them


def environment_folder() -> Path:
    inside = ROOT / ".venv"
    if WINDOWS and len(str(ROOT)) > LONGEST_ROOT and not any(inside.glob("installed*")):
        digest = hashlib.sha256(os.fsencode(ROOT)).hexdigest()[:6]
        return Path.home() / f".lbnet-{digest}"
    return inside


ENVIRONMENT = environment_folder()
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if WINDOWS else "bin/python")


def is_suitable(python: list[str | Path], needs: str) -> bool:
    """Whether that Python runs, has the module that it `needs`, and can install our packages."""
    test = (
        f"import sys, {needs}; assert sys.maxsize > 2**32;"
        f"assert sys.version.startswith('{VERSION}.')"
    )
    try:
        return subprocess.run([*python, "-Ic", test], capture_output=True).returncode == 0
    except OSError:
        return False


def create_environment() -> None:
    """With this Python if it will do, or else with the right one if that is installed."""
    other = ["py", f"-{VERSION}"] if WINDOWS else [f"python{VERSION}"]
    for python in ([sys.executable], other):
        if is_suitable(python, "ensurepip"):
            subprocess.run([*python, "-m", "venv", "--clear", ENVIRONMENT], check=True)
            return
    sys.exit(
        f"LBNet Upscaler needs a 64-bit Python {VERSION}, with venv (on Debian and Ubuntu, the "
        f"package python{VERSION}-venv). Install it beside your other Pythons, and run this again."
    )


def wants_cpu_torch() -> bool:
    """On Linux, PyPI's torch brings 2.2 GB for NVIDIA cards. Whoever has told pip where packages
    come from gets them from there."""
    has_nvidia = Path("/proc/driver/nvidia").exists() or shutil.which("nvidia-smi")
    if sys.platform != "linux" or has_nvidia:
        return False
    settings = subprocess.check_output([PYTHON, "-m", "pip", "config", "list"], text=True)
    return not any(word in settings for word in ("index", "find-links"))


def install_python_packages(extras: str) -> None:
    """Into the environment, and again only when the requirements change."""
    stamp = ENVIRONMENT / f"installed{extras}"
    requirements = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()
    enough = stamp, ENVIRONMENT / "installed[dev]"
    if PYTHON.exists() and any(f.exists() and f.read_bytes() == requirements for f in enough):
        return
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", file=sys.stderr)
    if not is_suitable([PYTHON], "pip"):
        create_environment()
    pip = [PYTHON, "-m", "pip", "install", "--constraint", CONSTRAINTS]
    if wants_cpu_torch():  # if that index is out of reach, the next step takes PyPI's
        cpu_torch = ["--no-deps", "--retries", "1", "--index-url", CPU_INDEX, "torch"]
        subprocess.run([*pip, *cpu_torch], stdout=sys.stderr, check=False)
    subprocess.run([*pip, "--editable", f".{extras}"], cwd=ROOT, stdout=sys.stderr, check=True)
    stamp.write_bytes(requirements)


def install_cpp_runtime() -> None:
    """On Windows, torch and the WebGPU plug-in need a library that no wheel brings."""
    if has_cpp_runtime():
        return
    print("PyTorch needs Microsoft's Visual C++ Redistributable.", file=sys.stderr)
    if shutil.which("winget"):
        package = "Microsoft.VCRedist.2015+.x64"
        subprocess.run(["winget", "install", "--exact", "--id", package], check=False)
    if not has_cpp_runtime():
        sys.exit("Install https://aka.ms/vs/17/release/vc_redist.x64.exe, and run this again.")


def has_cpp_runtime() -> bool:
    try:
        ctypes.CDLL("msvcp140_atomic_wait.dll")
    except OSError:
        return False
    return True


def install_qt_libraries() -> None:
    """On Debian and Ubuntu. Elsewhere the window names what is missing."""
    if not shutil.which("apt-get"):
        return
    from app.system import missing_packages

    if not (packages := sorted({debian for debian, _fedora in missing_packages()})):
        return
    print(f"Qt needs these system packages: {' '.join(packages)}", file=sys.stderr)
    apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
    subprocess.run([*apt, "update"], check=False)
    subprocess.run([*apt, "install", "--yes", "--no-install-recommends", *packages], check=True)


def main(arguments: list[str]) -> int:
    action = arguments.pop(0) if arguments[:1] in (["test"], ["lbnet"], ["setup"]) else "window"
    try:
        if WINDOWS:
            install_cpp_runtime()
        install_python_packages("[dev]" if action in ("test", "setup") else "")
        if action != "lbnet":
            install_qt_libraries()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The set-up failed: {error}")
    if action == "setup":
        return 0
    if action == "test":
        return subprocess.call([PYTHON, "-Pm", "pytest", *arguments], cwd=ROOT)
    module = "lbnet" if action == "lbnet" else "app"
    command = [PYTHON, "-P", "-m", module, *arguments]  # -P: never the user's ./app
    if not WINDOWS:  # so that Ctrl-C reaches the program alone, and it can save
        os.execv(command[0], command)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
