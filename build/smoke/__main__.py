"""python build/smoke INSTALLER SCREENSHOTS: install it, use it from outside, and remove it."""

import sys
import tempfile
import time
from pathlib import Path

import commands
import window
from bench import Bench
from installations import installation_for

AWKWARD_NAME = "проба пера 試験"


def main(installer: Path, screenshots: Path) -> None:
    screenshots.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary).resolve() / AWKWARD_NAME
        folder.mkdir()
        installation = installation_for(installer, folder)
        bench = Bench(installation.home, folder, screenshots / installer.name)
        steps = [*commands.BEFORE_TRAINING, *window.STEPS, *commands.AFTER_TRAINING]
        try:
            print(f"install: {installation.install()}", flush=True)
            for step in steps:
                began = time.monotonic()
                result = step(bench)
                print(f"{step.__name__} ({time.monotonic() - began:.0f} s): {result}", flush=True)
        except BaseException:
            print(bench.log(), file=sys.stderr)
            raise
        finally:
            installation.uninstall()
        print(f"uninstall: {installation.check_removed()}")
        assert (bench.run_folder() / "best.safetensors").exists(), "the user's run is gone"
    print("Passed.")


main(Path(sys.argv[1]), Path(sys.argv[2]))
