"""The Windows installer: build/windows/installer.nsi, and the lists that it includes."""

from pathlib import Path, PureWindowsPath

from installers import product
from installers.tools import run

PROGRAMS = {"makensis": "apt install nsis, or https://nsis.sourceforge.io"}


def pack(bundle: Path, work: Path, dist: Path, quick: bool) -> list[Path]:
    name = product.package_name(bundle)
    installer = dist / f"{name}-{product.VERSION}-setup.exe"
    generated = work / "generated.nsh"
    generated.write_text(removals(bundle) + _suffixes(), encoding="utf-8")
    values = {
        "NAME": product.NAME,
        "TITLE": product.TITLE,
        "VERSION": product.VERSION,
        "VERSION_NUMBERS": ".".join(map(str, product.version_numbers())),
        "COPYRIGHT": product.COPYRIGHT,
        "ICON": product.ROOT / "resources" / "icon.ico",
        "BUNDLE": bundle,
        "GENERATED": generated,
        "INSTALLER": installer,
        # NSIS cannot compress more than 2 GB as one piece, and CUDA's libraries are more.
        "COMPRESSOR": "zlib" if quick else "/SOLID lzma" if name == product.NAME else "lzma",
    }
    defines = (f"-D{key}={value}" for key, value in values.items())
    script = product.BUILD / "windows" / "installer.nsi"
    run("makensis", "-V2", "-WX", "-INPUTCHARSET", "UTF8", *defines, script)
    return [installer]


def removals(bundle: Path) -> str:
    """A macro that deletes exactly the bundle's files, then those of its folders that are empty."""
    lines = []
    for path in sorted(bundle.rglob("*"), reverse=True):  # a folder comes after what it holds
        name = str(PureWindowsPath(path.relative_to(bundle))).replace("$", "$$")
        lines.append(f'{"RMDir" if path.is_dir() else "Delete"} "$INSTDIR\\{name}"')
    return _macro("RemoveFiles", lines)


def _suffixes() -> str:
    calls = [f"!insertmacro ${{ACTION}} {suffix}" for suffix in sorted(product.READABLE_SUFFIXES)]
    return _macro("ForEachSuffix ACTION", calls)


def _macro(heading: str, lines: list[str]) -> str:
    return "\n".join([f"!macro {heading}", *lines, "!macroend", ""])
