"""The .deb and the portable archive."""

import os
import shutil
from pathlib import Path
from string import Template

from installers.product import BUILD, NAME, ROOT, SUMMARY, VERSION, package_name
from installers.tools import emptied, output, run

PROGRAMS = {
    "dpkg-shlibdeps": "apt install dpkg-dev",
    "strip": "apt install binutils",
    "xz": "apt install xz-utils",
}
_HOME = Path("opt") / NAME
# Not all libraries: strip can break those that were patched when their wheel was made.
_STRIPPED = (
    *("torch/lib/libtorch_cpu.so", "torch/lib/libtorch_python.so"),
    *("libpython*", "python3*/lib-dynload/*.so"),
)
_XZ_LEVEL = 4


def pack(bundle: Path, work: Path, dist: Path, quick: bool) -> list[Path]:
    symbol_laden = [file for pattern in _STRIPPED for file in bundle.glob(f"_internal/{pattern}")]
    run("strip", "--strip-unneeded", *symbol_laden)
    run("chmod", "-R", "u=rwX,go=rX", bundle)
    compression = ("-Zzstd", "-z1") if quick else ("-Zxz", f"-z{_XZ_LEVEL}")
    return [_deb(bundle, work, dist, *compression)]


def archive(bundle: Path, dist: Path) -> Path:
    """Of a bundle that `pack` has been through."""
    file = dist / f"{package_name(bundle)}-{VERSION}-linux-{os.uname().machine}.tar.xz"
    run(
        *("tar", "--create", "--xz", "--file", file, "--sort=name", "--owner=0", "--group=0"),
        *("--directory", bundle.parent, bundle.name),
        env={"XZ_OPT": f"-{_XZ_LEVEL} --threads=0"},
    )
    return file


def _deb(bundle: Path, work: Path, dist: Path, *compression: str) -> Path:
    package, architecture = package_name(bundle), output("dpkg", "--print-architecture")
    tree = emptied(work / "deb") / "debian" / package
    _lay_out(tree, bundle, package)
    (tree / "DEBIAN").mkdir()
    control = Template((BUILD / "linux" / "control").read_text(encoding="utf-8")).substitute(
        package=package,
        version=VERSION,
        architecture=architecture,
        kilobytes=output("du", "--summarize", "--apparent-size", "-k", tree).split()[0],
        libraries=_linked_packages(tree),
        other_edition=f"{NAME}-cuda" if package == NAME else NAME,
        summary=SUMMARY.removeprefix("A ") + ("" if package == NAME else ", with CUDA"),
    )
    (tree / "DEBIAN" / "control").write_text(control, encoding="utf-8")
    run("chmod", "-R", "u=rwX,go=rX", tree)
    deb = dist / f"{package}_{VERSION}_{architecture}.deb"
    run("dpkg-deb", "--root-owner-group", *compression, "--build", tree, deb)
    return deb


def _lay_out(tree: Path, bundle: Path, package: str) -> None:
    def place(name: str) -> Path:
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        return tree / name

    shutil.copytree(bundle, tree / _HOME, symlinks=True, copy_function=os.link)
    for program in ("lbnet", "lbnet-gui"):
        place(f"usr/bin/{program}").symlink_to("/" / _HOME / program)
    place(f"usr/share/doc/{package}/licences").symlink_to("/" / _HOME / "licences")
    copies = {
        f"applications/{NAME}.desktop": BUILD / "linux" / f"{NAME}.desktop",
        f"icons/hicolor/256x256/apps/{NAME}.png": ROOT / "resources" / "icon.png",
        f"doc/{package}/copyright": ROOT / "LICENSE",
    }
    for name, source in copies.items():
        shutil.copy(source, place(f"usr/share/{name}"))


def _linked_packages(tree: Path) -> str:
    """The packages, with versions, of the system libraries that the bundle links to."""
    files = sorted((tree / _HOME).rglob("*"))
    folders = {f"-l{file.parent}" for file in files if _is_elf(file)}
    binaries = [file for file in files if _is_elf(file) and not _needs_driver(file)]
    (tree.parent / "control").touch()  # it insists on one
    found = output(
        *("dpkg-shlibdeps", "-O", "--warnings=0", *sorted(folders), *binaries),
        cwd=tree.parents[1],
    )
    return found.removeprefix("shlibs:Depends=")


def _needs_driver(binary: Path) -> bool:
    """The package must not depend on NVIDIA's driver, which is installed in many ways."""
    return "[libcuda.so.1]" in output("readelf", "--dynamic", binary)


def _is_elf(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"
