"""run.py's choices, with pip and the installers stood in for."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "build").mkdir()
    for name in ("run.py", ".python-version", "pyproject.toml", "build/constraints.txt"):
        shutil.copy(ROOT / name, tmp_path / name)
    spec = importlib.util.spec_from_file_location("run", tmp_path / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def commands(run, monkeypatch):
    started = []
    run.ENVIRONMENT.mkdir()
    monkeypatch.setattr(subprocess, "run", lambda words, **_: started.append([*map(str, words)]))
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: "")
    return started


def test_a_python_without_wheels_is_not_suitable(run):
    assert run.is_suitable([sys.executable], "os")
    assert not run.is_suitable([run.PYTHON], "os")
    run.VERSION = f"3.{sys.version_info.minor - 1}"
    assert not run.is_suitable([sys.executable], "os")


def test_a_broken_environment_is_made_again_by_a_python_that_will_do(run, commands):
    run.is_suitable = lambda python, _: python[0] in ("py", f"python{run.VERSION}")
    run.install_python_packages("")
    assert commands[0][-5].endswith(run.VERSION)
    assert commands[0][-4:] == ["-m", "venv", "--clear", str(run.ENVIRONMENT)]

    run.is_suitable = lambda *_: False
    with pytest.raises(SystemExit, match=f"64-bit Python {run.VERSION}"):
        run.install_python_packages("[dev]")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's torch brings CUDA")
@pytest.mark.parametrize(
    ("nvidia", "settings", "small"),
    [(None, "", True), ("nvidia-smi", "", False), (None, "global.index-url='mirror'", False)],
)
def test_the_libraries_for_nvidia_come_only_with_a_card(
    run, commands, monkeypatch, nvidia, settings, small
):
    run.is_suitable = lambda *_: True
    monkeypatch.setattr(Path, "exists", lambda _: False)
    monkeypatch.setattr(shutil, "which", lambda _: nvidia)
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: settings)
    run.install_python_packages("")
    assert [run.CPU_INDEX in command for command in commands] == [True] * small + [False]


def test_on_windows_a_deep_checkout_installs_in_a_short_folder(run):
    run.WINDOWS, run.ROOT = True, run.ROOT / ("deep" * 15)
    assert run.environment_folder().parent == Path.home()


def test_on_windows_the_cpp_runtime_is_installed_or_named(run, commands, monkeypatch):
    run.has_cpp_runtime = lambda: False
    monkeypatch.setattr(shutil, "which", lambda name: name)
    with pytest.raises(SystemExit, match="vc_redist"):
        run.install_cpp_runtime()
    assert commands[0][:2] == ["winget", "install"]
