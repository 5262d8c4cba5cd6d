"""The quick parts of the installers' recipes. `build/make.py --smoke` tries the results."""

import configparser
import importlib
import shutil
import subprocess
import sys
import zipfile
from importlib.util import cache_from_source
from pathlib import Path

import pytest

from lbnet.images.formats import FORMATS

BUILD = Path(__file__).parents[2] / "build"


@pytest.fixture
def step(monkeypatch):
    monkeypatch.syspath_prepend(BUILD)
    return lambda name: importlib.import_module(f"installers.{name}")


@pytest.fixture
def bundle(tmp_path):
    for name in ("lbnet.exe", "_internal/torch/lib/torch_cpu.dll", "_internal/a $b.txt"):
        (tmp_path / "bundle" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "bundle" / name).write_bytes(b"content")
    return tmp_path / "bundle"


def test_the_build_starts_from_a_python_with_no_packages():
    subprocess.run([sys.executable, "-S", BUILD / "make.py", "-h"], capture_output=True, check=True)


def test_the_uninstaller_names_each_file_and_empties_a_folder_before_removing_it(step, bundle):
    assert step("nsis").removals(bundle).splitlines()[1:-1] == [
        r'Delete "$INSTDIR\lbnet.exe"',
        r'Delete "$INSTDIR\_internal\torch\lib\torch_cpu.dll"',
        r'RMDir "$INSTDIR\_internal\torch\lib"',
        r'RMDir "$INSTDIR\_internal\torch"',
        r'Delete "$INSTDIR\_internal\a $$b.txt"',
        r'RMDir "$INSTDIR\_internal"',
    ]


@pytest.mark.skipif(not shutil.which("makensis"), reason="needs NSIS")
def test_the_installer_compiles_and_is_named_for_its_edition(step, bundle, tmp_path):
    [plain] = step("nsis").pack(bundle, tmp_path, tmp_path, quick=False)
    (bundle / "_internal/torch/lib/torch_cuda.dll").touch()
    [cuda] = step("nsis").pack(bundle, tmp_path, tmp_path, quick=False)
    assert cuda.name == plain.name.replace("upscaler", "upscaler-cuda")
    assert b'level="asInvoker"' in plain.read_bytes()


def test_a_bundle_too_large_for_nsis_becomes_an_archive(step, bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(step("nsis"), "MOST_BYTES", 10)
    [archive] = step("nsis").pack(bundle, tmp_path, tmp_path, quick=False)
    assert archive.name.endswith("-windows-x64.zip")
    assert zipfile.ZipFile(archive).read("bundle/_internal/a $b.txt") == b"content"


def test_cuda_libraries_stay_where_their_wheels_put_them(step):
    cudnn = "nvidia/cudnn/lib/libcudnn_graph.so.9"
    kept = [(cudnn, "/env/x", "BINARY"), ("libz.so", "pillow.libs/libz.so", "SYMLINK")]
    assert step("contents").trimmed([*kept, ("libcudnn_graph.so.9", cudnn, "SYMLINK")]) == kept
    is_used = step("verbatim").is_used
    assert is_used(cudnn) and is_used("nvidia/nvshmem/lib/libnvshmem_host.so.3")
    assert not is_used("nvidia/nvshmem/lib/nvshmem_bootstrap_mpi.so.3")


def test_openimageio_keeps_its_libraries_and_not_its_programs(step):
    kept = ["bin/OpenImageIO.dll", "lib/libOpenImageIO.so.3.2.3", "__init__.py"]
    names = [*kept, "bin/oiiotool", "bin/maketx.exe", "share/fonts/a.ttf"]
    assert [name for name in names if step("verbatim").is_used(f"OpenImageIO/{name}")] == kept


def test_trimming_keeps_what_runs(step):
    kept = [
        ("PySide6/Qt/plugins/platforms/libqwayland.so", "/env/x"),
        ("PySide6\\plugins\\imageformats\\qsvg.dll", "C:\\env\\x"),
        ("onnxruntime/capi/libonnxruntime_providers_shared.so", "/env/x"),
        ("libpython3.11.so.1.0", "/usr/lib/x86_64-linux-gnu/libpython3.11.so.1.0"),
        ("python3.11/lib-dynload/_ssl.so", "/usr/lib/python3.11/lib-dynload/_ssl.so"),
    ]
    dropped = [
        ("libstdc++.so.6", "/lib/x86_64-linux-gnu/libstdc++.so.6"),
        ("icuuc.dll", "C:\\windows\\system32\\icuuc.dll"),
        ("PySide6/Qt/lib/libQt6Quick.so.6", "/env/x"),
    ]
    entries = [(*entry, "BINARY") for entry in kept + dropped]
    assert step("contents").trimmed(entries) == entries[: len(kept)]


def test_copied_packages_bring_bytecode_that_outlives_their_dates(step, tmp_path, monkeypatch):
    source, bundle = tmp_path / "site" / "toy", tmp_path / "bundle"
    (source / "tests").mkdir(parents=True)
    (source / "tests" / "unused.py").touch()
    (source / "__init__.py").write_text("print('compiled')")
    monkeypatch.syspath_prepend(source.parent)
    monkeypatch.setattr(step("verbatim"), "PACKAGES", ("toy", "not_installed"))
    files = step("verbatim").collect(tmp_path / "cache").files
    assert [name for name, *_ in files] == ["toy/__init__.py", cache_from_source("toy/__init__.py")]
    for name, origin, _ in files:
        (bundle / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(origin, bundle / name)
    (bundle / "toy" / "__init__.py").write_text("print('read again')")
    printed = subprocess.check_output([sys.executable, "-c", "import toy"], cwd=bundle, text=True)
    assert printed == "compiled\n"


def test_the_desktop_entry_offers_every_format_that_is_saved():
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(BUILD / "linux" / "lbnet-upscaler.desktop", encoding="utf-8")
    offered = entry["Desktop Entry"]["MimeType"].split(";")
    assert set(FORMATS) <= {kind.removeprefix("image/").removeprefix("x-") for kind in offered}


def test_a_library_that_python_brings_is_not_left_to_the_system(step):
    contents = step("contents")
    entries = [
        ("python3.14/lib-dynload/pyexpat.so", "/opt/python/pyexpat.so", "EXTENSION"),
        ("libexpat.so.1", "/lib/libexpat.so.1", "BINARY"),
        ("libz.so.1", "/lib/libz.so.1", "BINARY"),
    ]
    links = {("libexpat.so.1", "/opt/python/libexpat.so.1"), ("libz.so.1", "/lib/libz.so.1")}
    kept = contents.trimmed(contents.with_pythons_libraries(entries, lambda _: links))
    assert [entry[1] for entry in kept] == ["/opt/python/pyexpat.so", "/opt/python/libexpat.so.1"]
