"""Packages that go into the bundle as the files that they are, past PyInstaller's analysis.

torch imports by computed names and reads its own source, so it is needed whole in any case, and
analysing it would take most of the build's time. spandrel and einops stand on it, and
OpenImageIO finds its libraries by their folder.
"""

import hashlib
import py_compile
import re
from dataclasses import dataclass, field
from importlib.util import MAGIC_NUMBER, cache_from_source, find_spec
from pathlib import Path

Entry = tuple[str, str, str]
"""PyInstaller's record of a file: its name in the bundle, its source and its kind."""

# Only a CUDA build of torch for Linux brings "nvidia".
PACKAGES = (
    *("torch", "torchgen", "sympy", "mpmath", "nvidia", "spandrel", "einops"),
    *("onnxruntime_ep_webgpu", "OpenImageIO"),
)
_LIBRARY = re.compile(r"\.(dll|pyd|so(\.\d+)*)$|/torch_shm_manager$")
_UNUSED = re.compile(
    r"""
    /(__pycache__|include|tests|benchmarks)/ | \.(a|lib|h|pyi)$
    | ^torch/(test|share)/ | ^torch/bin/(?!torch_shm_manager$|.*\.dll$)
    | ^torch/lib/.*(test|aoti_custom_ops|backend_with_compiler)
    | ^OpenImageIO/(share/|bin/(?!.*\.dll$))
    # Plug-ins for clusters, which link to MPI, InfiniBand and the like.
    | ^nvidia/.*/(nvshmem_(bootstrap|transport)_|libnvshmem_device|libcufile_rdma)
    | ^torch/_nccl_ep\.
    # Variants that no other library names.
    | ^nvidia/.*/lib(cusolverMg|nvrtc.*\.alt)\.
    """,
    re.VERBOSE,
)


@dataclass
class Copied:
    files: list[Entry] = field(default_factory=list)
    libraries: list[Entry] = field(default_factory=list)
    """These still go through the analysis, which finds what they link to."""


def is_used(name: str) -> bool:
    return not _UNUSED.search(name)


def collect(bytecode_cache: Path) -> Copied:
    copied = Copied()
    for name, source in _package_files().items():
        if _LIBRARY.search(name):
            copied.libraries.append((name, str(source), "BINARY"))
            continue
        copied.files.append((name, str(source), "DATA"))
        if source.suffix == ".py" and (bytecode := _compiled(name, source, bytecode_cache)):
            copied.files.append((cache_from_source(name), str(bytecode), "DATA"))
    return copied


def _package_files() -> dict[str, Path]:
    specs = filter(None, map(find_spec, PACKAGES))
    folders = [Path(folder) for spec in specs for folder in spec.submodule_search_locations or ()]
    found = {
        file.relative_to(folder.parent).as_posix(): file
        for folder in folders
        for file in sorted(folder.rglob("*"))
    }
    return {name: file for name, file in found.items() if is_used(name) and file.is_file()}


def _compiled(name: str, source: Path, cache: Path) -> Path | None:
    """Bytecode that stays valid whatever the source's date. None if that is for a newer Python."""
    key = hashlib.sha256(MAGIC_NUMBER + name.encode() + source.read_bytes()).hexdigest()
    bytecode = cache / f"{key}.pyc"
    if not bytecode.exists():
        mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile(str(source), str(bytecode), name, quiet=2, invalidation_mode=mode)
    return bytecode if bytecode.exists() else None
