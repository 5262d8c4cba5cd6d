"""The frozen `lbnet-gui`."""

import os
import sys

from app.main import main

# PyInstaller points this at the bundle. A file manager that the window opens must not inherit it.
os.environ.pop("LD_LIBRARY_PATH", None)
if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
    os.environ["LD_LIBRARY_PATH"] = original

sys.exit(main())
