"""Reading the tensors that `torch.save` wrote, without running anything from the file."""

import io
import math
import pickle
import warnings
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from lbnet.errors import LBNetError

WRAPPERS = ("model_state_dict", "state_dict", "params_ema", "params-ema", "params", "model", "net")

_ZIP_START = b"PK\x03\x04"
_OLD_MAGIC = 0x1950A86A20F9469CFC6C
_STORED_TYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


def read_state_dict(content: bytes) -> dict[str, Tensor]:
    file = io.BytesIO(content)
    try:
        if not content.startswith(_ZIP_START):
            return _OldFile(file).tensors()
        with warnings.catch_warnings(action="ignore"):
            return _unwrapped(torch.load(file, map_location="cpu", weights_only=True), Tensor)
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise LBNetError("it is damaged, or is not a file of plain network weights.") from error


def _unwrapped[Kind](contents: object, kind: type[Kind]) -> dict[str, Kind]:
    for wrapper in WRAPPERS:
        if isinstance(contents, dict) and isinstance(contents.get(wrapper), dict):
            contents = contents[wrapper]
    if isinstance(contents, dict) and [isinstance(x, dict) for x in contents.values()] == [True]:
        [contents] = contents.values()
    entries = contents.items() if isinstance(contents, dict) else ()
    return {str(key): value for key, value in entries if isinstance(value, kind)}


@dataclass
class _View:
    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def of(self, stored: Tensor) -> Tensor:
        if math.prod(self.shape) > len(stored):  # strides of 0 could claim any size
            raise ValueError("A tensor is larger than its storage.")
        return stored.as_strided(self.shape, self.strides, self.offset)


class _OldFile(pickle.Unpickler):
    """The format before PyTorch 1.6, which torch itself now opens only by trusting the file.

    It is five pickles (a magic number, a version, the system, the contents and the storages' keys)
    and then each storage, after its length.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, encoding="latin-1")
        self._file = file
        self._types: dict[str, torch.dtype] = {}

    def tensors(self) -> dict[str, Tensor]:
        if _OldFile(self._file).load() != _OLD_MAGIC:
            raise ValueError("torch did not write this.")
        for _ in range(2):
            _OldFile(self._file).load()
        views = _unwrapped(self.load(), _View)
        stored = {key: self._storage(self._types[key]) for key in _OldFile(self._file).load()}
        return {name: view.of(stored[view.key]) for name, view in views.items()}

    def find_class(self, module: str, name: str) -> Any:
        """Nothing is imported. What is not a tensor or a dictionary becomes None."""
        if name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda place, at, shape, steps, *_: _View(place[0], place[1] + at, shape, steps)
        if name == "_rebuild_parameter":
            return lambda view, *_: view
        return OrderedDict if name == "OrderedDict" else _STORED_TYPES.get(name, lambda *_: None)

    def persistent_load(self, pid: Any) -> tuple[str, int]:
        """A storage's key, and where the part that is meant begins."""
        _, dtype, key, _device, _length, part = pid
        self._types[key] = dtype
        return key, part[1] if part else 0

    def _storage(self, dtype: torch.dtype) -> Tensor:
        size = int.from_bytes(self._file.read(8), "little") * dtype.itemsize
        if len(data := bytearray(self._file.read(size))) < size:
            raise EOFError
        return torch.frombuffer(data, dtype=dtype) if size else torch.empty(0, dtype=dtype)
