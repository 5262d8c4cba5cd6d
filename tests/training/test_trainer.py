import math
import shutil
from dataclasses import replace

import pytest
import torch
from PIL import Image

from lbnet import LBNetError, Upscaler
from lbnet.models.checkpoint import load_checkpoint
from lbnet.training.data.pictures import list_pictures
from lbnet.training.recipes import PaperRecipe
from lbnet.training.runs.events import Ended, Failed, Progress, Remark, Started, Validation
from lbnet.training.runs.folder import RunFolder, list_runs
from lbnet.training.runs.state import load_state
from lbnet.training.trainer import Trainer


def train(config, folder):
    return list(Trainer(config, folder).run())


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def weights(folder):
    return load_checkpoint(RunFolder(folder).last).weights


def test_a_run_learns_and_leaves_a_usable_folder(tiny_config, tmp_path):
    # Validations go by the clock otherwise, and a busy machine would add some.
    config = tiny_config(steps=80, batch=4, degradation="bicubic", validate_every=80)
    events = train(config, tmp_path)
    first, *_, last = only(Validation, events)
    assert last.psnr > max(first.psnr + 0.15, first.bicubic_psnr)
    assert events[-1] == Ended(80, True, last.psnr)
    run = RunFolder(tmp_path)
    assert list_runs() == [run]
    assert run.events()[0] == events[-len(run.events()[0]) :]
    assert (run.config().steps, run.config().learning_rate) == (80, 0.004)
    assert Upscaler.load(run.best).upscale(Image.open(run.preview("input"))).size == (64, 64)
    assert not run.picture_cache.exists()
    assert weights(tmp_path)["transformer.stages.0.layer.mlp_out.weight"].any()


@pytest.mark.parametrize("options", [{"recipe": "fast"}, {"recipe": "paper"}, {"repeats": 2}])
def test_a_stopped_run_resumes_to_the_same_weights(tiny_config, tmp_path, options):
    config = tiny_config(**options, validate_every=2, cache_gb=1e-4)
    train(config, tmp_path / "whole")
    trainer = Trainer(config, tmp_path / "broken")
    for event in trainer.run():
        if isinstance(event, Validation) and event.step == 2:
            trainer.folder.request_stop()
    assert (event.step, event.finished) == (3, False)
    assert list(Trainer.resume(tmp_path / "broken").run())[-1].finished
    torch.testing.assert_close(
        weights(tmp_path / "broken"), weights(tmp_path / "whole"), rtol=0, atol=0
    )


@pytest.mark.parametrize(
    "setting",
    [
        {"block": "rcab", "link": "spatial", "modules": 2},
        {"block": "imdb", "link": "concat", "recursions": 3},
        {"transformer": False},
    ],
)
def test_every_ablation_trains(tiny_config, tmp_path, setting):
    config = tiny_config(network=tiny_config().network | setting, transformer_from=0)
    assert math.isfinite(only(Progress, train(config, tmp_path))[-1].loss)
    assert vars(load_checkpoint(RunFolder(tmp_path).last).config).items() >= setting.items()


def test_fine_tuning_to_another_scale_keeps_the_trunk(tiny_config, tiny_model, tmp_path):
    config = tiny_config(start_from=str(tiny_model(2)), scale=3, network={}, degradation="bicubic")
    first = only(Validation, train(config, tmp_path))[0]
    assert first.psnr > first.bicubic_psnr - 2
    tuned, start = load_checkpoint(RunFolder(tmp_path).last), load_checkpoint(tiny_model(2))
    assert tuned.config.scale == 3
    key = "cnn.fusion.weight"
    assert (tuned.weights[key] - start.weights[key]).abs().max() < 0.01


def test_a_budget_in_minutes_ends_the_run(tiny_config, tmp_path):
    events = train(tiny_config(steps=None, minutes=0.005), tmp_path)
    assert events[-1].finished
    assert only(Progress, events)[-1].seconds >= 0.3


def test_the_papers_schedule(tiny_config, tiny_model):
    config = tiny_config(recipe="paper", steps=None, batch=None, patch=None).settled(on_gpu=False)
    assert (config.steps, config.batch, config.patch) == (1_000_000, 16, 48)
    recipe = PaperRecipe(load_checkpoint(tiny_model()).build(), config.learning_rate)
    for fraction, rate in [(0, 2e-4), (0.5, (2e-4 + 6.25e-6) / 2), (1, 6.25e-6)]:
        recipe.schedule(0, fraction)
        assert recipe.optimisers[0].param_groups[0]["lr"].item() == pytest.approx(rate)


def test_odd_pictures_are_named_before_the_first_step(tiny_config, photos, tmp_path):
    folder = shutil.copytree(photos, tmp_path / "mixed")
    Image.new("RGB", (9, 90)).save(folder / "tiny.png")
    Image.new("L", (90, 90)).save(folder / "grey.png")
    Image.new("RGBA", (90, 90)).save(folder / "clear.png")
    (folder / "cut.png").write_bytes((folder / "0.png").read_bytes()[:500])
    events = train(tiny_config(images=(folder,)), tmp_path / "run")
    [started] = only(Started, events)
    clear, cut, grey, tiny = (
        remark.text for remark in only(Remark, events[: events.index(started)])
    )
    assert "clear.png has transparency" in clear
    assert "cut.png is damaged" in cut
    assert "grey.png is grey" in grey
    assert "tiny.png is 9×90" in tiny
    assert (started.pictures, started.validation_pictures) == (6, 1)


def test_div2k_trains_on_its_true_pictures_and_validates_on_its_own(tiny_config, photos, tmp_path):
    for name in ("DIV2K_train_HR", "DIV2K_train_LR_bicubic/X2", "DIV2K_valid_HR"):
        shutil.copytree(photos, tmp_path / "DIV2K" / name)
    train(tiny_config(images=(tmp_path / "DIV2K",)), tmp_path / "run")
    state = load_state(RunFolder(tmp_path / "run").state)
    assert ["train_HR" in path for path in state.training_pictures] == [True] * 5
    assert ["valid_HR" in path for path in state.validation_pictures] == [True] * 5


def test_an_existing_run_is_never_overwritten(tiny_config, tmp_path):
    train(tiny_config(), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(LBNetError, match="--resume"):
        train(tiny_config(seed=1), tmp_path)
    with RunFolder(tmp_path).in_use(), pytest.raises(LBNetError, match="another process"):
        list(Trainer.resume(tmp_path).run())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_run_that_cannot_start_leaves_nothing(tiny_config, tmp_path):
    with pytest.raises(LBNetError, match="None of the pictures"):
        train(tiny_config(patch=200), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_divergence_never_reaches_a_saved_file(tiny_config, tmp_path):
    with pytest.raises(LBNetError, match="diverged"):
        train(tiny_config(learning_rate=1e6, steps=60, validate_every=1), tmp_path)
    run = RunFolder(tmp_path)
    assert isinstance(run.events()[0][-1], Failed)
    assert b"NaN" not in run.log.read_bytes()
    for saved in (weights(tmp_path), load_state(run.state).weights):
        assert all(tensor.isfinite().all() for tensor in saved.values())


@pytest.mark.parametrize(
    "options",
    [
        {"model": "instant", "network": {"channels": 4, "layers": 1}},
        {"model": "restorer", "network": {"channels": 4}, "scale": None},
    ],
)
def test_the_small_networks_train_and_fine_tune(tiny_config, tmp_path, options):
    config = tiny_config(steps=2, validation_patch=16, **options)
    assert train(config, tmp_path / "first")[-1].finished
    again = replace(config, model=None, network={}, start_from=str(tmp_path / "first"))
    assert train(again, tmp_path / "second")[-1].finished
    assert load_checkpoint(tmp_path / "second/best.safetensors").config.architecture == config.model


def test_instants_filter_treats_each_colour_alike_and_alone(tiny_config, tmp_path):
    train(tiny_config(steps=1, model="instant", network={"channels": 4, "layers": 1}), tmp_path)
    kernels = weights(tmp_path)["filter.weight"].view(3, 4, 3, 25).transpose(1, 2)
    assert torch.equal(kernels, torch.eye(3)[:, :, None, None] * kernels[0, 0])
    assert kernels[0, 0].sum(1).tolist() == pytest.approx([1] * 4, abs=0.05)


def test_our_own_results_are_not_learnt_from(photos, tmp_path):
    folder = shutil.copytree(photos, tmp_path / "photos")
    shutil.copytree(photos, folder / "upscaled")
    assert {path.parent for path in list_pictures([folder])[0]} == {folder.resolve()}
