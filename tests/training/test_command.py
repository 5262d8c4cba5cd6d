"""`lbnet train` as a real process: killed, interrupted, and under torchrun."""

import os
import signal
import subprocess
import sys

import pytest
import torch

from lbnet.cli.main import main
from lbnet.models.checkpoint import load_checkpoint
from lbnet.training.runs.config_file import write_config_file
from lbnet.training.runs.events import Progress, Validation
from lbnet.training.runs.folder import RunFolder
from lbnet.training.runs.state import load_state

COMMAND = [sys.executable, "-m", "lbnet", "train"]
TEXT = {"text": True, "encoding": "utf-8", "stderr": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def options(tiny_config, tmp_path):
    write_config_file(tiny_config(validate_every=5), tmp_path / "options.toml")
    return ["--config", tmp_path / "options.toml"]


def start_until(arguments, line_start):
    process = subprocess.Popen(COMMAND + arguments, **TEXT)
    assert any(line.startswith(line_start) for line in process.stderr)
    return process


def test_a_killed_run_resumes_to_the_same_weights(options, tmp_path):
    whole, killed = RunFolder(tmp_path / "whole"), RunFolder(tmp_path / "killed")
    options += ["--steps", "60", "--set", "seed=7", "--set", "network.link=spatial"]
    unbroken = subprocess.Popen([*COMMAND, *options, "--out", whole.path], **TEXT)
    process = start_until([*options, "--out", killed.path], "Step 10:")
    process.kill()
    process.communicate()
    assert killed.events()[0][-1].step < 60
    subprocess.run([*COMMAND, "--resume", killed.path], check=True, **TEXT)
    printed, told = unbroken.communicate()
    assert printed == f"{whole.best}\n"
    assert told.splitlines()[-1].startswith("Step 60:")  # and no library's list of leaks
    for name in ("best", "last"):
        first, second = (load_checkpoint(getattr(run, name)) for run in (whole, killed))
        torch.testing.assert_close(first.weights, second.weights, rtol=0, atol=0)
    assert (killed.config().seed, second.config.link) == (7, "spatial")
    steps = [event.step for event in killed.events()[0] if isinstance(event, Validation)]
    assert steps == list(range(0, 61, 5))


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_saves(options, tmp_path):
    run = RunFolder(tmp_path / "run")
    process = start_until([*options, "--minutes", "5", "--out", run.path], "Step 5:")
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate()[1]
    assert process.returncode == 130
    assert load_checkpoint(run.last).origin["steps"] == run.events()[0][-1].step >= 5


@pytest.mark.skipif(os.name == "nt", reason="Windows has no hang-up")
def test_closing_the_terminal_saves(options, tmp_path):
    run, (window, terminal) = RunFolder(tmp_path / "run"), os.openpty()
    rarely = ["--set", "validate_every=100000", "--set", "workers=1", "--minutes", "5"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    arguments = [*COMMAND, *options, *rarely, "--out", run.path]
    process = subprocess.Popen(arguments, start_new_session=True, **streams)
    os.close(terminal)
    while not any(isinstance(event, Progress) for event in run.events()[0]):
        os.read(window, 4096)
    os.killpg(process.pid, signal.SIGHUP)
    os.close(window)
    assert process.wait() == 130
    assert load_state(run.state).step == run.events()[0][-1].step > 0


def test_a_fine_tune_is_compared_with_its_start_and_can_get_more_steps(
    photos, tiny_model, tmp_path, capsys
):
    start = [str(photos), "--from", str(tiny_model(2)), "--set", "patch=8", "--out"]
    for arguments in (start, ["--resume"]):
        with pytest.raises(SystemExit, match="0"):
            main(["train", *arguments, str(tmp_path / "run"), "--steps", "2"])
    run = RunFolder(tmp_path / "run")
    first, _, last = (event for event in run.events()[0] if isinstance(event, Validation))
    line = capsys.readouterr().err.splitlines()[-1]
    assert line.startswith("Step 4: ") and "over bicubic, on 1 picture" in line
    assert f"{last.psnr - first.psnr:+.2f} dB over the starting model" in line
    assert run.preview("start").exists()


@pytest.mark.skipif(os.name == "nt", reason="torchrun needs libuv, which Windows builds lack")
def test_two_processes_train_one_network(options, tmp_path):
    run = RunFolder(tmp_path / "run")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    arguments = [*torchrun, *local, *COMMAND[1:], *options, "--out", run.path]
    finished = subprocess.run(arguments, timeout=300, **TEXT)
    assert (finished.returncode, finished.stdout) == (0, f"{run.best}\n"), finished.stderr
    origin = load_checkpoint(run.last).origin
    assert (origin["steps"], origin["batch"]) == (6, 4)
