import os
import subprocess
import sys

import pytest

from lbnet import __version__
from lbnet.cli.main import app

HEAVY = {"torch", "numpy", "PIL", "pyvips", "pi_heif", "PySide6", "rich"}
COMMANDS = [command.name or command.callback.__name__ for command in app.registered_commands]


@pytest.mark.parametrize("command", [[], ["models"], *([name] for name in COMMANDS)], ids=str)
def test_help_imports_nothing_heavy(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "lbnet", *command, "--help"],
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith("Usage: lbnet")
    assert "typer" in imported
    assert not imported & HEAVY


def test_version(lbnet):
    assert lbnet("--version") == (0, f"LBNet Upscaler {__version__}\n", "")


def test_an_error_is_one_line_whatever_the_code_page():
    done = subprocess.run(
        [sys.executable, "-m", "lbnet", "models", "remove", "[red]写真"],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    assert line.startswith("Error: There is no model named [red]写真.")
