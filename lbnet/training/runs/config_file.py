"""Training options as text: a TOML file, written by hand or by a run, and NAME=VALUE."""

import json
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomli_w

from lbnet.errors import LBNetError, unreadable
from lbnet.files import atomic_write
from lbnet.training.config import TrainingConfig, checked_option

FORMAT_VERSION = 2
MODEL_OPTIONS = ("start_from", "teacher")
"""Each is a name or a path."""


def read_config_file(path: Path) -> TrainingConfig:
    """Relative paths in the file start from the file's folder."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except OSError as error:
        raise unreadable(path, error) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LBNetError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        hint = " Put paths with backslashes in 'single quotes'." if "\\" in text else ""
        raise LBNetError(f"{path} is not valid TOML: {error}.{hint}") from error
    if table.pop("version", FORMAT_VERSION) not in range(1, FORMAT_VERSION + 1):
        raise LBNetError(f"{path} is from a newer LBNet Upscaler. Update to open it.")
    options = {}
    for name, value in table.items():
        try:
            options[name] = _anchored(name, checked_option(name, value), path.parent)
        except LBNetError as error:
            raise LBNetError(f"{path}, line {_line_of(name, text)}: {error}") from error
    config = TrainingConfig(**options)
    try:
        if not config.start_from:  # or else its checkpoint tells which settings there are
            config.network_config()
    except LBNetError as error:
        line = _line_of("network" if config.network else "scale", text)
        raise LBNetError(f"{path}, line {line}: {error}") from error
    return config


def write_config_file(config: TrainingConfig, path: Path, replace: bool = True) -> None:
    table = {name: value for name, value in asdict(config).items() if value is not None}
    for name in ("images", "validation"):
        table[name] = [str(folder.resolve()) for folder in table[name]]
    for name in MODEL_OPTIONS:
        if table.get(name) and Path(table[name]).exists():
            table[name] = str(Path(table[name]).resolve())
    content = tomli_w.dumps({"version": FORMAT_VERSION, **table}).encode()
    with atomic_write(path, replace) as partial:
        partial.write_bytes(content)


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """From texts such as `batch=16` and `network.link=spatial`, by those names."""
    options = {}
    for setting in settings:
        name, _, text = setting.partition("=")
        value: Any = text
        with suppress(tomllib.TOMLDecodeError):  # a bare word is text
            value = tomllib.loads(f"value = {text}")["value"]
        options[name] = value if name.startswith("network.") else checked_option(name, value)
    return options


def setting_text(name: str, value: object) -> str:
    return f"{name}={value if isinstance(value, str) else json.dumps(value)}"


def _anchored(name: str, value: Any, folder: Path) -> Any:
    if name in ("images", "validation"):
        return tuple(folder / path.expanduser() for path in value)
    if name in MODEL_OPTIONS and (folder / value).exists():
        return str(folder / value)
    return value


def _line_of(name: str, text: str) -> int:
    match = re.search(rf"""^[ \t\["']*{re.escape(name)}\b""", text, re.MULTILINE)
    return text.count("\n", 0, match.start() if match else 0) + 1
