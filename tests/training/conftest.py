import numpy as np
import pytest
from PIL import Image

from lbnet.images.resample import resize
from lbnet.training.config import TrainingConfig

TINY_NETWORK = {"channels": 8, "modules": 1, "attention_width": 16, "heads": 2, "recursions": 0}


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Five pictures of sharp-edged blobs: something that a network can learn to enlarge."""
    folder = tmp_path_factory.mktemp("photos")
    random = np.random.default_rng(0)
    for number in range(5):
        blobs = resize(random.normal(size=(12, 12, 3)), (200, 200))
        Image.fromarray((128 + 100 * np.tanh(8 * blobs)).astype(np.uint8)).save(
            folder / f"{number}.png"
        )
    return folder


@pytest.fixture
def tiny_config(photos):
    def make(**changes):
        options = {"images": (photos,), "network": TINY_NETWORK, "scale": 2, "device": "cpu"}
        options |= {"steps": 6, "batch": 2, "patch": 16, "window": 8, "transformer_from": 0.5}
        return TrainingConfig(**options | changes)

    return make
