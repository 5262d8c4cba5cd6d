"""An installed app and a user's folder, with no checkout or Python in the app's reach."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT))
WINDOWS = sys.platform == "win32"
PATIENCE_SECONDS = 300
_HIDDEN_VARIABLES = (
    "PYTHON",
    "VIRTUAL_ENV",
    "LD_",
    "ORT_",
    "QT_",
    "WAYLAND",
    "WINEPATH",
    "XDG_CURRENT",
)


def wait_for[T](what: str, condition: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


@dataclass(frozen=True)
class Bench:
    home: Path
    """Where the programs are installed."""
    folder: Path
    screenshot_prefix: Path

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def pictures(self) -> Path:
        return self.folder / "pictures"

    def run_folder(self) -> Path:
        [run] = (self.data / "runs").glob("pictures-*")
        return run

    def log(self) -> str:
        file = self.data / "logs" / "lbnet-gui.log"
        return file.read_text(encoding="utf-8") if file.exists() else ""

    def start(self, program: str, *arguments: str | Path, **variables: str) -> psutil.Popen:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_HIDDEN_VARIABLES)}
        path = str(Path(os.environ["SYSTEMROOT"], "System32")) if WINDOWS else str(self.folder)
        # A window that is started from the Windows desktop has no streams at all.
        stream = None if WINDOWS and program == "lbnet-gui" else subprocess.PIPE
        return psutil.Popen(
            [self.home / (f"{program}.exe" if WINDOWS else program), *arguments],
            env=inherited | {"PATH": path, "LBNET_HOME": str(self.data)} | variables,
            cwd=self.folder,
            stdin=stream,
            stdout=stream,
            stderr=stream,
            encoding="utf-8",
            errors="replace",
        )

    def lbnet(self, *arguments: str | Path, **variables: str) -> str:
        """What the command printed. It must succeed, and on the device that was asked for."""
        process = self.start("lbnet", *arguments, **variables)
        try:
            printed, errors = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            end(process)
        complained = "Traceback" in errors or "CPU is used" in errors
        assert process.returncode == 0 and not complained, f"{arguments}:\n{errors}"
        return printed


def end(process: psutil.Popen) -> None:
    if process.poll() is None:
        for member in (*process.children(recursive=True), process):
            member.kill()
        process.wait()


def check_self_contained(process: psutil.Process) -> None:
    outside = (ROOT, Path(sys.prefix), Path(sys.base_prefix) / "lib" / "python3")
    loaded = {region.path for region in process.memory_maps()}
    borrowed = [path for path in loaded if path.startswith(tuple(map(str, outside)))]
    assert loaded and not borrowed, f"loaded from the build's Python or the checkout: {borrowed}"
