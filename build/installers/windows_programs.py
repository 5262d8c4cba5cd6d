"""The parts of the spec that only Windows needs."""

import re
import sys
from pathlib import Path

import pefile
from PyInstaller.utils.win32 import versioninfo

from installers.product import BUILD, COPYRIGHT, ROOT, TITLE, VERSION, version_numbers
from installers.verbatim import Entry

_RUNTIME = re.compile(r"(msvcp|vcruntime|vcomp|concrt)140\w*\.dll", re.IGNORECASE)
_IN_WINDOWS_10 = re.compile(
    r"""(
    api-ms-win-.* | advapi32 | authz | bcrypt | bcryptprimitives | cabinet | cfgmgr32 | comctl32
    | comdlg32 | crypt32 | d2d1 | d3d9 | d3d11 | d3d12 | dbghelp | dnsapi | dwmapi | dwrite | dxgi
    | gdi32 | icuuc | imagehlp | imm32 | iphlpapi | kernel32 | mpr | msi | msimg32 | msvcrt
    | ntdll | ole32 | oleaut32 | opengl32 | pdh | powrprof | psapi | rpcrt4 | setupapi | shell32
    | shlwapi | uiautomationcore | user32 | userenv | usp10 | uxtheme | version | winmm | ws2_32
    | netapi32 | propsys | winhttp | wintrust | wtsapi32 | nvcuda | nvml
    )\.dll""",
    re.VERBOSE,
)
_US_ENGLISH, _UNICODE = 0x0409, 1200


def details(name: str) -> dict[str, object]:
    """The icon, the manifest, and what Explorer and Task Manager show about a program."""
    texts = {
        "FileDescription": TITLE if name == "lbnet-gui" else f"{TITLE} command line",
        "FileVersion": VERSION,
        "InternalName": name,
        "LegalCopyright": COPYRIGHT,
        "OriginalFilename": f"{name}.exe",
        "ProductName": TITLE,
        "ProductVersion": VERSION,
    }
    strings = [versioninfo.StringStruct(*text) for text in texts.items()]
    table = versioninfo.StringTable(f"{_US_ENGLISH:04X}{_UNICODE:04X}", strings)
    translation = versioninfo.VarStruct("Translation", [_US_ENGLISH, _UNICODE])
    version = versioninfo.VSVersionInfo(
        versioninfo.FixedFileInfo(filevers=version_numbers(), prodvers=version_numbers()),
        [versioninfo.StringFileInfo([table]), versioninfo.VarFileInfo([translation])],
    )
    return {
        "icon": str(ROOT / "resources" / "icon.ico"),
        "manifest": (BUILD / "windows" / "program.manifest").read_text(encoding="utf-8"),
        "version": version,
    }


def with_one_runtime(entries: list[Entry]) -> list[Entry]:
    """Keep the newest copy of each C++ runtime library.

    A process uses whichever copy loads first, which is Qt's, and torch crashes on one that is
    older than its compiler.
    """
    copies = [entry for entry in entries if _RUNTIME.fullmatch(Path(entry[0]).name)]
    newest = {
        Path(name).name.lower(): source
        for name, source, _ in sorted(copies, key=lambda entry: _file_version(entry[1]))
    }
    others = [entry for entry in entries if entry not in copies]
    return others + [(name, source, "BINARY") for name, source in newest.items()]


def check_imports(entries: list[Entry]) -> None:
    """A library that only the build machine has would pass every test that is run there."""
    shipped = {Path(name).name.lower() for name, _, _ in entries}
    missing = [
        f"  {name} needs {library}"
        for name, source, _ in entries
        if name.lower().endswith((".dll", ".pyd"))
        for library in _imports(source)
        if library not in shipped and not _IN_WINDOWS_10.fullmatch(library)
    ]
    if missing:
        sys.exit("\n".join(["Neither in the bundle nor known to be part of Windows:", *missing]))


def _imports(file: str) -> list[str]:
    with pefile.PE(file, fast_load=True) as image:
        imports = pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]
        image.parse_data_directories([imports], import_dllnames_only=True)
        entries = getattr(image, "DIRECTORY_ENTRY_IMPORT", ())
        return [entry.dll.decode().lower() for entry in entries]


def _file_version(file: str) -> tuple[int, int]:
    with pefile.PE(file) as image:
        [version] = image.VS_FIXEDFILEINFO
        return version.FileVersionMS, version.FileVersionLS
