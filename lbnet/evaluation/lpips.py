"""LPIPS 0.1 with VGG-16 (Zhang et al., CVPR 2018): how different two pictures look."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from lbnet.errors import LBNetError
from lbnet.evaluation import lpips_files
from lbnet.evaluation.metrics import Rgb8
from lbnet.hardware.devices import find_torch_device
from lbnet.models.torch_files import read_state_dict

# The convolutions of each stage, by their numbers in torchvision. Each stage halves the size.
STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
SMALLEST_SIDE = 2 ** (len(STAGES) - 1)
TILE = 768
_MARGIN = 96  # the last stage sees 90 pixels past its own, so tiles give the whole picture's value
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Lpips:
    def __init__(self, weights: Mapping[str, Tensor], device: str = "cpu") -> None:
        self._device = device
        self._weights = {key: tensor.to(device) for key, tensor in weights.items()}

    @classmethod
    def load(cls, device: str = "auto") -> Self:
        wheel = zipfile.ZipFile(io.BytesIO(lpips_files.WHEEL.read()))
        weights = read_state_dict(wheel.read("lpips/weights/v0.1/vgg.pth"))
        weights |= _convolutions(lpips_files.BACKBONE.read())
        return cls(
            weights, find_torch_device("cpu" if device.startswith("webgpu") else device).name
        )

    def parts[Key](self, results: Mapping[Key, Rgb8], truth: Rgb8) -> Iterator[tuple[Key, float]]:
        """Pairs of a result's key and a part of its distance, a moment's work each."""
        height, width = truth.shape[:2]
        if min(height, width) < SMALLEST_SIDE:
            raise LBNetError(f"A picture of {width}×{height} is too small for LPIPS.")
        try:
            for top, left in product(range(0, height, TILE), range(0, width, TILE)):
                expected = self._features(truth, top, left)
                for key, result in results.items():
                    yield key, self._distance(self._features(result, top, left), expected, truth)
        except torch.OutOfMemoryError as error:
            raise LBNetError("The GPU has too little memory for LPIPS. Use the CPU.") from error

    def _distance(self, found: list[Tensor], expected: list[Tensor], whole: Rgb8) -> float:
        height, width = whole.shape[:2]
        total = 0.0
        for stage, (first, second) in enumerate(zip(found, expected, strict=True)):
            weights = self._weights[f"lin{stage}.model.1.weight"].flatten()
            squares = (first - second).square_().sum((1, 2))
            total += float(squares @ weights) / ((height >> stage) * (width >> stage))
        return total

    def _features(self, picture: Rgb8, top: int, left: int) -> list[Tensor]:
        """For one tile, each stage's [C, H, W] as vectors of unit length."""
        above, before = min(top, _MARGIN), min(left, _MARGIN)
        tile = picture[top - above : top + TILE + _MARGIN, left - before : left + TILE + _MARGIN]
        x = (torch.tensor(tile) / 255 - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)
        x = x.to(self._device)[None].permute(0, 3, 1, 2)
        features = []
        for stage, layers in enumerate(STAGES):
            x = functional.max_pool2d(x, 2) if stage else x
            for layer in layers:
                weight, bias = (self._weights[f"features.{layer}.{p}"] for p in ("weight", "bias"))
                x = functional.conv2d(x, weight, bias, padding=1).relu_()
            core = x[0, :, above >> stage :, before >> stage :][:, : TILE >> stage, : TILE >> stage]
            features.append(core / (core.square().sum(0).sqrt() + 1e-10))
        return features


def _convolutions(start_of_file: bytes) -> dict[str, Tensor]:
    """The safetensors library opens whole files only."""
    data_start = 8 + int.from_bytes(start_of_file[:8], "little")
    data = memoryview(start_of_file)[data_start:]
    return {
        key: torch.frombuffer(
            bytearray(data[slice(*entry["data_offsets"])]), dtype=torch.float32
        ).view(entry["shape"])
        for key, entry in json.loads(start_of_file[8:data_start]).items()
        if key.startswith("features.")
    }
