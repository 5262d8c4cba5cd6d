import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """On a busy machine a trainer's threads spend their time waiting for each other."""
    import torch  # noqa: F401 - so that only child processes see the variable

    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def photos(tmp_path):
    """Three usable pictures, in a folder whose name needs quoting."""
    folder = tmp_path / "мои [b] photos & more"
    folder.mkdir()
    for number in range(3):
        bands = [
            Image.effect_mandelbrot((100, 100), (-2 + 0.4 * (number + n), -1, 1, 1), 20)
            for n in range(3)
        ]
        Image.merge("RGB", bands).save(folder / f"{number}.png")
    return folder
