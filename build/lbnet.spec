# One folder that holds `lbnet` and `lbnet-gui`, for Windows and Linux. build/make.py runs this.
# ruff: noqa: F821 (PyInstaller provides the names)
import sys
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports

sys.path.insert(0, SPECPATH)

from installers import contents, licences, verbatim
from installers.product import BUILD, NAME, ROOT

windows = sys.platform == "win32"
launchers = BUILD / "launchers"
copied = verbatim.collect(bytecode_cache=Path(workpath) / "bytecode")

analysis = Analysis(
    [str(launchers / "command.py"), str(launchers / "window.py")],
    pathex=[str(ROOT)],
    binaries=[(source, str(Path(name).parent)) for name, source, _ in copied.libraries],
    datas=[(str(ROOT / "resources"), "resources")],
    hiddenimports=contents.hidden_imports(),
    excludes=[*verbatim.PACKAGES, *contents.UNUSED_MODULES],
)
binaries = contents.with_pythons_libraries(analysis.binaries, get_imports)
files = contents.trimmed(binaries + analysis.datas) + copied.files
if windows:
    from installers import windows_programs

    files = windows_programs.with_one_runtime(files)
    windows_programs.check_imports(files)

archive = PYZ(analysis.pure)


def program(name, without, console):
    scripts = [script for script in analysis.scripts if script[0] not in without]
    details = windows_programs.details(name) if windows else {}
    return EXE(archive, scripts, exclude_binaries=True, name=name, console=console, **details)


# Qt's start-up hook would load Qt, which the command line must work without.
command = program("lbnet", without=("window", "pyi_rth_pyside6"), console=True)
window = program("lbnet-gui", without=("command",), console=False)
COLLECT(command, window, files, name=NAME)
licences.write(Path(DISTPATH) / NAME, shipped=files + analysis.pure + analysis.scripts)
