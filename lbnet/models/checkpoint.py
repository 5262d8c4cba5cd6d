"""Our checkpoint format: safetensors, with a description as JSON in its header."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError

from lbnet.checks import check_whole
from lbnet.errors import LBNetError, unreadable
from lbnet.files import atomic_write
from lbnet.networks.configs import WINDOWS, Config, make_config

if TYPE_CHECKING:  # listing models must not import torch
    from torch import Tensor

    from lbnet.networks.base import Network

FORMAT_VERSION = 2
"""Version 1 has no architecture, since there was only LBNet, and no checksum."""
HEADER_KEY = "lbnet"
CHECKSUM_KEY = "lbnet_sha256"
_DAMAGED = "the file is damaged or cut short."
_LONGEST_HEADER = 100_000_000


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    weights: Mapping[str, Tensor]
    window: int
    """LBNet's attention window to use by default."""
    origin: Mapping[str, Any] = field(default_factory=dict)
    """Where the weights came from, as JSON values."""
    ignored: tuple[str, ...] = ()
    """Tensors in the file that the network has no use for."""

    def build(self) -> Network:
        from lbnet.networks.families import build_network

        network = build_network(self.config)
        network.load_state_dict(self.weights)
        network.attend_in(self.window)
        return network

    def packed(self) -> bytes:
        description = {
            "version": FORMAT_VERSION,
            "architecture": self.config.architecture,
            "config": asdict(self.config),
            "window": self.window,
            "origin": dict(self.origin),
        }
        return pack_weights(self.weights, {HEADER_KEY: json.dumps(description)})


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    with atomic_write(path) as partial:
        partial.write_bytes(checkpoint.packed())


def pack_weights(weights: Mapping[str, Tensor], notes: dict[str, str]) -> bytes:
    from safetensors.torch import save

    apart = {key: value.cpu().contiguous().clone() for key, value in weights.items()}
    return save(apart, notes | {CHECKSUM_KEY: digest(apart, notes.get(HEADER_KEY, ""))})


def digest(weights: Mapping[str, Tensor], description: str = "") -> str:
    import torch

    total = hashlib.sha256(description.encode())
    for key, weight in sorted(weights.items()):
        total.update(key.encode())
        total.update(weight.detach().contiguous().view(-1).view(torch.uint8).numpy().data)
    return total.hexdigest()


def load_checkpoint(path: Path) -> Checkpoint:
    """Open one of our files or one of the authors'."""
    with naming_errors(path):
        found = read_weights(path)
        if not isinstance(found, Checkpoint):
            raise LBNetError("it does not hold an LBNet, an Instant or a restorer.")
        return found


def read_weights(path: Path) -> Checkpoint | Mapping[str, Tensor]:
    """A checkpoint if they are one of our networks'. No code from the file is run."""
    from safetensors.torch import load

    from lbnet.models.published import convert_published
    from lbnet.models.torch_files import read_state_dict

    content = path.read_bytes()  # once, and not mapped, since a trainer may replace the file
    if (notes := _notes(content)) is None:
        notes, weights = {}, read_state_dict(content)
    else:
        weights = load(content)
    described = _described(notes)
    checksum = notes.get(CHECKSUM_KEY)
    if checksum and checksum != digest(weights, notes.get(HEADER_KEY, "")):
        raise LBNetError(_DAMAGED)
    if described:
        return _checked(replace(described, weights=weights))
    if published := convert_published(weights):
        config, ours, window, ignored = published
        return _checked(Checkpoint(config, ours, window, {"imported_from": path.name}, ignored))
    return weights


def read_config(path: Path) -> Config | None:
    """The network's shape, if we wrote the file. This is quick, and imports no torch."""
    with naming_errors(path), path.open("rb") as file:
        start = file.read(9)
        rest = file.read(min(int.from_bytes(start[:8], "little"), _LONGEST_HEADER))
        described = _described(_notes(start + rest) or {})
    return described.config if described else None


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unreadable(path, error) from error
    except SafetensorError as error:
        raise LBNetError(f"Cannot use {path.name}: {_DAMAGED}") from error
    except LBNetError as error:
        raise LBNetError(f"Cannot use {path.name}: {error}") from error


def _notes(content: bytes) -> dict[str, str] | None:
    """The text in a safetensors header, or None for another kind of file."""
    if content[8:9] != b"{":
        return None
    try:
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        return {key: str(text) for key, text in dict(header.get("__metadata__") or {}).items()}
    except (ValueError, TypeError, RecursionError) as error:
        raise LBNetError(_DAMAGED) from error


def _described(notes: dict[str, str]) -> Checkpoint | None:
    """The checkpoint without its weights, or None if we did not write the file."""
    if HEADER_KEY not in notes:
        return None
    try:
        fields = json.loads(notes[HEADER_KEY])
        if fields["version"] > FORMAT_VERSION:
            raise LBNetError("it was saved by a newer LBNet Upscaler. Update to open it.")
        check_whole("window", fields["window"], WINDOWS[0], WINDOWS[-1])
        config = make_config(fields.get("architecture", "lbnet"), fields["config"])
        return Checkpoint(config, {}, fields["window"], dict(fields["origin"]))
    except (ValueError, TypeError, KeyError) as error:
        raise LBNetError("its description of the network is damaged.") from error


def _checked(checkpoint: Checkpoint) -> Checkpoint:
    """Refuse missing, misshapen, blank or non-finite tensors, and set extra ones aside."""
    from lbnet.networks.families import build_network

    weights = {}
    for key, wanted in build_network(checkpoint.config).state_dict().items():
        if key not in checkpoint.weights:
            raise LBNetError(f"the tensor {key} is missing.")
        weights[key] = checkpoint.weights[key].float()
        if weights[key].shape != wanted.shape:
            raise LBNetError(
                f"the tensor {key} has shape {list(weights[key].shape)}, not {list(wanted.shape)}."
            )
        if not weights[key].isfinite().all():
            raise LBNetError(f"the tensor {key} holds values that are not finite.")
    # Version 1 has no checksum, but the last tensor in a sound file is never all zeros.
    if checkpoint.config.architecture == "lbnet" and not _last_in_file(weights).any():
        raise LBNetError(_DAMAGED)
    extra = tuple(key for key in checkpoint.weights if key not in weights)
    return replace(checkpoint, weights=weights, ignored=checkpoint.ignored + extra)


def _last_in_file(weights: Mapping[str, Tensor]) -> Tensor:
    """safetensors stores by name. The last ones, of an encoder that may not have trained yet, can
    be blank, so this is the last that cannot."""
    return weights[max(key for key in weights if key.endswith(("mlp_norm.weight", "tail.weight")))]
