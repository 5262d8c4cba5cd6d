"""What the window remembers between runs, in one versioned JSON file."""

import json
import logging
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer

from app.shell.workers import Worker
from lbnet.files import atomic_write, data_folder

VERSION = 1
SAVE_DELAY_MS = 1000
LOCK_SECONDS = 5

log = logging.getLogger(__name__)


class Settings(QObject):
    """Keys are dotted by page, as in "upscale.model". Values are whatever JSON holds.

    Only what this window changes is written, so that it undoes nothing of another's.
    """

    def __init__(self) -> None:
        super().__init__()
        self.path = data_folder() / "settings.json"
        self._values = self._read() or {}
        self._changes: dict[str, object] = {}
        self._writer = Worker(self)
        self._timer = QTimer(self, singleShot=True, interval=SAVE_DELAY_MS)
        self._timer.timeout.connect(self._save)

    def get[T](self, key: str, default: T) -> T:
        """The stored value, or `default` if there is none of that type."""
        value = self._values.setdefault(key, default)  # so that setting the default is no change
        return value if type(value) is type(default) else default

    def set(self, key: str, value: object) -> None:
        if self._values.get(key) != value:
            self._values[key] = self._changes[key] = value
            self._timer.start()

    def close(self) -> None:
        self._timer.stop()
        self._save()
        self._writer.shutdown(finish=True)

    def _save(self) -> None:
        changes, self._changes = self._changes, {}
        if changes:
            self._writer.queue(partial(self._merge, changes))

    def _merge(self, changes: dict[str, object]) -> None:
        from filelock import FileLock  # slow to import

        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock"), timeout=LOCK_SECONDS):
            if (stored := self._read()) is not None:
                text = json.dumps({"version": VERSION, "values": stored | changes}, indent=2)
                with atomic_write(self.path) as file:
                    file.write_text(text, encoding="utf-8")

    def _read(self) -> dict[str, Any] | None:
        """None if the file is not ours to write."""
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["version"] > VERSION:
                log.warning("%s is from a newer version and is left as it is.", self.path)
                return None
            return dict(stored["values"])
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
            log.warning("%s is damaged, so the defaults are used: %r", self.path, error)
            return {}
