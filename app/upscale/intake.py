"""Sorts what was dropped or opened into pictures and checkpoints. Runs in a worker."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from app.upscale.items import Item
from lbnet.images.find import find_pictures

CHECKPOINT_SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt")


@dataclass
class Intake:
    items: list[Item] = field(default_factory=list)
    checkpoints: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def sort_out(paths: list[Path]) -> Intake:
    intake = Intake()
    for path in map(Path.absolute, paths):
        if not path.is_dir():
            if path.suffix.lower() in CHECKPOINT_SUFFIXES:
                intake.checkpoints.append(path)
            else:
                intake.items.append(_item(path, Path()))
        elif (path / "best.safetensors").is_file():
            intake.checkpoints.append(path)
        else:
            found = find_pictures(path, on_error=lambda _, e: intake.problems.append(str(e)))
            root = path if len(paths) == 1 else path.parent
            intake.items += [_item(file, file.parent.relative_to(root)) for file in found]
            if not found:
                intake.problems.append(f"There are no pictures in {path}.")
    return intake


def _item(path: Path, subfolder: Path) -> Item:
    item = Item(path.name, path, subfolder)
    with suppress(OSError):  # reading it will say what is wrong
        item.modified = path.stat().st_mtime_ns
    return item
