import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def save(tmp_path):
    """Saves a smooth, colourful picture under tmp_path and returns its path."""

    def save(name, size=(48, 40), seed=0):
        coarse = np.random.default_rng(seed).integers(0, 256, (9, 9, 3), dtype=np.uint8)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(coarse).resize(size, Image.Resampling.BILINEAR).save(path)
        return path

    return save
