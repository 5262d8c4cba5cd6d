"""Importing the authors' checkpoints (github.com/wzx0826/LBNet)."""

import re
from collections.abc import Mapping
from dataclasses import replace

from torch import Tensor

from lbnet.errors import LBNetError
from lbnet.networks.configs import SCALES, VARIANTS, Config
from lbnet.networks.families import build_network

WINDOW = 32
"""With these weights, windows of 32 score a little above the published attention."""

PREFIX = re.compile(r"^((module|model)\.)+")

# Each part of one of our names, and what the authors call it. Applied in this order.
THEIR_NAMES = {
    "denormalise": "add_mean",
    "normalise": "sub_mean",
    "tail": "tail.0",
    **{f"cnn.lffms.{n}": f"r{n + 1}" for n in range(3)},
    **{f"cnn.links.{n}.gate": f"se{n + 1}" for n in range(3)},
    **{f"blocks.{n}": f"b{n + 1}" for n in range(3)},
    **{f"fusions.{n}": f"c{n + 1}" for n in range(3)},
    "cnn.fusion": "c1",
    "enter": "c1",
    "left": "c2",
    "right": "c3",
    "merge": "c4",
    "refine": "c5",
    "leave": "c6",
    "channel_gate": "se",
    "squeeze": "conv_du.0",
    "excite": "conv_du.2",
    "spatial_gate.conv": "sa.conv1",
    "attention_norm": "norm1",
    "mlp_norm": "norm2",
    "attention.": "atten.",
    "project": "proj",
    "mlp_in": "mlp.fc1",
    "mlp_out": "mlp.fc2",
    "transformer.stages.0.layer": "attention",
    "transformer.stages.1.layer": "attention2",
    "transformer.convs.0": "c2",
    "transformer.convs.1": "c3",
}

# The axis that runs along a token. Theirs are ordered by channel, ours by neighbour.
TOKEN_AXES = {"_norm.": 0, ".reduce.": 1, ".project.": 0, ".mlp_in.weight": 1, ".mlp_out.": 0}


def convert_published(
    state: Mapping[str, Tensor],
) -> tuple[Config, dict[str, Tensor], int, tuple[str, ...]] | None:
    """The shape, our weights, their window and the names left over. None for other networks."""
    theirs = {PREFIX.sub("", key): value for key, value in state.items()}
    if (config := _detect_config(theirs)) is None:
        return None
    weights = {}
    for key, wanted in build_network(config).state_dict().items():
        name = their_name(key)
        if name not in theirs:
            raise LBNetError(f"the tensor {name} is missing.")
        tensor = theirs.pop(name)
        if tensor.shape not in (wanted.shape, (*wanted.shape, 1, 1)):
            raise LBNetError(f"the tensor {name} has the wrong shape, {list(tensor.shape)}.")
        weights[key] = _reorder_tokens(key, tensor.reshape(wanted.shape))
    return config, weights, WINDOW, tuple(theirs)


def their_name(key: str) -> str:
    for ours, theirs in THEIR_NAMES.items():
        key = key.replace(ours, theirs)
    return key


def _detect_config(theirs: Mapping[str, Tensor]) -> Config | None:
    tail = theirs.get("tail.0.weight")
    if tail is not None and any(key.startswith("r1.") for key in theirs):
        for variant in (VARIANTS["lbnet"], VARIANTS["lbnet-t"]):
            for scale in SCALES:
                if tail.shape == (3 * scale**2, variant.channels, 3, 3):
                    return replace(variant, scale=scale)
    return None


def _reorder_tokens(key: str, tensor: Tensor) -> Tensor:
    for part, axis in TOKEN_AXES.items():
        if part in key:
            by_channel = tensor.unflatten(axis, (-1, 9))
            return by_channel.transpose(axis, axis + 1).flatten(axis, axis + 1)
    return tensor
