"""What the networks are shown: a teacher's pictures, and damage with its measures."""

import numpy as np
import pytest
import torch
from PIL import Image

from lbnet import LBNetError, Upscaler
from lbnet.images.resample import resize
from lbnet.models.checkpoint import load_checkpoint
from lbnet.training.config import TrainingConfig
from lbnet.training.data import damage
from lbnet.training.data.drawings import draw_over
from lbnet.training.data.repeats import GAP, repeated
from lbnet.training.runs.folder import RunFolder
from lbnet.training.step import Stepper
from lbnet.training.trainer import Trainer


@pytest.fixture
def truths(monkeypatch):
    seen, step = [], Stepper.step

    def watched(stepper, batch, attention):
        seen.extend(batch[1].numpy())
        step(stepper, batch, attention)

    monkeypatch.setattr(Stepper, "step", watched)
    return seen


def test_a_pupil_sees_its_teachers_results_on_their_grid(tiny_config, photos, tmp_path, truths):
    before = [file.read_bytes() for file in sorted(photos.iterdir())]
    run = RunFolder(tmp_path / "run")
    list(Trainer(tiny_config(teacher="nearest", scale=3, steps=2), run.path).run())
    list(Trainer.resume(run.path, steps=2).run())
    assert len(truths) == 8
    assert all(np.array_equal(t[::3, ::3].repeat(3, 0).repeat(3, 1), t) for t in truths)
    assert any(np.ptp(t) for t in truths)
    assert load_checkpoint(run.last).origin["teacher"] == "nearest"
    assert [file.read_bytes() for file in sorted(photos.iterdir())] == before
    held_out = np.array(Image.open(run.preview("truth")))
    assert not np.array_equal(held_out[::3], held_out[1::3])


def test_a_checkpoint_teaches_and_is_named_without_its_folder(
    tiny_config, tiny_model, photos, tmp_path, truths
):
    teacher, run = tiny_model(2), RunFolder(tmp_path / "run")
    options = {"recipe": "paper", "patch": 100, "steps": 1, "batch": 1}
    list(Trainer(tiny_config(teacher=str(teacher), **options), run.path).run())
    upscale = Upscaler.load(teacher, device="cpu").upscale
    results = (upscale(resize(np.array(Image.open(p)), (100, 100))) for p in photos.iterdir())
    assert truths[0].sum() in [result.sum() for result in results]
    assert load_checkpoint(run.last).origin["teacher"] == teacher.name


def test_a_teacher_that_cannot_be_used_leaves_no_run(tiny_config, photos, tmp_path):
    with pytest.raises(LBNetError, match="nobody"):
        list(Trainer(tiny_config(teacher="nobody"), tmp_path / "run").run())
    config = TrainingConfig(images=(photos,), model="restorer", teacher="lbnet")
    with pytest.raises(LBNetError, match="teacher"):
        list(Trainer(config, tmp_path / "run").run())
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("repeats", [1, 3, 8])
def test_a_repeated_batch_comes_back_later_and_turned_with_its_truth(repeats):
    inputs = torch.arange(12).view(1, 2, 2, 3)
    truths = inputs.repeat_interleave(2, 1).repeat_interleave(2, 2)
    fresh = ((inputs + n, truths + n, torch.tensor(n)) for n in range(130))
    batches = list(repeated(fresh, repeats, "cpu"))
    assert all(torch.equal(small, large[:, ::2, ::2]) for small, large, _ in batches)
    assert all(small.min() == number for small, _, number in batches)
    steps = [step for step, batch in enumerate(batches) if batch[2] == 60]
    assert len({str(batches[step][0]) for step in steps}) == len(steps) == repeats
    assert all(np.diff(steps) > GAP)


def test_the_measured_noise_follows_the_error_on_a_flat_picture():
    flat, random = np.full((96, 96, 3), (120, 130, 110), np.uint8), np.random.default_rng(0)
    examples = [damage.spoil(flat, 32, random, False) for _ in range(80)]
    errors = [(spoilt.astype(int) - truth).std((0, 1)).mean() for spoilt, truth, _ in examples]
    measured = [max(found[3:6]) for *_, found in examples]
    assert np.corrcoef(np.log1p(errors), measured)[0, 1] > 0.85


def test_every_drawing_has_the_photos_shape():
    random = np.random.default_rng(0)
    photo = random.integers(256, size=(40, 40, 3), dtype=np.uint8)
    drawings = [draw_over(photo, random) for _ in range(60)]
    assert {(drawing.shape, drawing.dtype) for drawing in drawings} == {(photo.shape, photo.dtype)}
    assert not any(np.array_equal(drawing, photo) for drawing in drawings)
