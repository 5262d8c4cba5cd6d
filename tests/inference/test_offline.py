"""Upscaling opens no network connection. strace sees native code and child processes too."""

import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")


@pytest.fixture
def watched(tmp_path):
    """Runs Python in an empty home. Gives its stderr, its IP sockets, and the files left there."""

    def run(*arguments):
        log, user = tmp_path / "calls", tmp_path / "user"
        user.mkdir()
        kept = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")}
        kept.pop("ORT_DISABLE_TELEMETRY", None)  # the product must see to that itself
        strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=socket", "-o", log]
        command = [*strace, sys.executable, *arguments]
        done = subprocess.run(command, env=kept | {"HOME": str(user)}, capture_output=True)
        assert done.returncode == 0, done.stderr
        sockets = [line for line in log.read_text().splitlines() if "AF_INET" in line]
        return done.stderr.decode(), sockets, [path for path in user.rglob("*") if path.is_file()]

    return run


def test_the_watch_sees_a_childs_socket(watched):
    script = "import os, socket; os.wait() if os.fork() else socket.socket().close()"
    assert len(watched("-c", script)[1]) == 1


@pytest.mark.parametrize("device", ["cpu", "webgpu"])
def test_upscaling_sends_nothing(watched, tiny_model, tmp_path, request, device):
    if device == "webgpu":
        request.getfixturevalue("swiftshader")
    source, result = tmp_path / "in.png", tmp_path / "out.png"
    Image.new("RGB", (6, 5), "teal").save(source)
    arguments = source, "-o", result, "--model", tiny_model(), "--device", device
    messages, sockets, files = watched("-m", "lbnet", "upscale", *arguments)
    assert result.exists()
    assert "CPU is used" not in messages
    assert (sockets, files) == ([], [])  # telemetry would also leave an id in the home folder
