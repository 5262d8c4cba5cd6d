import shlex
import sys
from dataclasses import replace

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from app.train import process
from app.train.history import State
from lbnet.cli.main import main
from lbnet.models.checkpoint import load_checkpoint
from lbnet.training.runs.config_file import write_config_file
from lbnet.training.runs.folder import RunFolder

PATIENCE = 90_000


@pytest.fixture
def page(window, drop, qtbot, photos, tiny_model):
    """Ready to fine-tune the tiny network on the photos."""
    page = window.show_page("train")
    drop(window, photos, tiny_model(2))
    qtbot.waitUntil(lambda: page.form.start_from.value() == str(tiny_model(2)), timeout=PATIENCE)
    qtbot.waitUntil(lambda: "all usable" in page.form.pictures.verdict.text(), timeout=PATIENCE)
    return page


@pytest.fixture
def until(qtbot):
    def wait(page, state, step=0):
        def reached():
            snapshot = page.view.snapshot
            assert snapshot and snapshot.state is state, page.toast.message.text()
            assert (snapshot.progress.step if snapshot.progress else 0) >= step

        qtbot.waitUntil(reached, timeout=PATIENCE)
        return page.view.snapshot

    return wait


def trainers():
    return [child for child in psutil.Process().children() if "train" in child.cmdline()]


def test_train_stop_quit_resume_evaluate_and_use(
    page, window, make_window, qtbot, until, questions
):
    qtbot.mouseClick(page.start_button, Qt.LeftButton)
    assert page.view.state.value.text() == "Getting ready"
    assert not page.start_button.isEnabled()
    live = until(page, State.RUNNING, step=1)
    titles = [pane.title for pane in page.view.viewer.panes]
    assert titles == ["Before", "Starting model", "After", "Truth"]
    assert page.view.speed.value.text() == f"{live.speed:,.0f}"

    qtbot.mouseClick(page.stop_button, Qt.LeftButton)
    stopped = until(page, State.STOPPED)
    run = stopped.run
    assert (trainers(), page.work_at_stake()) == ([], None)
    assert load_checkpoint(run.last).origin["steps"] == stopped.progress.step
    assert stopped.preview is not live.preview

    qtbot.mouseClick(page.resume_button, Qt.LeftButton)
    resumed = until(page, State.RUNNING, step=stopped.progress.step + 1)
    questions.answer = 0
    assert window.close()
    window.shutdown()
    assert "resume it later" in questions[0]
    assert trainers() == []
    assert load_checkpoint(run.last).origin["steps"] >= resumed.progress.step

    nearly_done = replace(
        run.config(), minutes=None, steps=load_checkpoint(run.last).origin["steps"] + 5
    )
    write_config_file(nearly_done, run.config_file)
    window = make_window()
    page = window.show_page("train")
    assert until(page, State.STOPPED).run == run
    qtbot.mouseClick(page.resume_button, Qt.LeftButton)
    finished = until(page, State.FINISHED)
    assert "has finished" in page.toast.message.text()
    best = run.events()[0][-1].best_psnr
    assert page.view.best.value.text() == f"{best:.2f} dB"
    assert load_checkpoint(run.best).origin["validation_psnr"] == round(best, 4)
    qtbot.waitUntil(lambda: len(page.view.plots) == 2)
    steps = [step for step, _ in page.view.plots[0].curves[run.path.name]]
    assert list(steps) == sorted(set(steps))
    assert steps[-1] == finished.progress.step
    assert len(page.view.plots[1].curves[run.path.name]) >= 4

    scores = window.show_page("evaluate")
    scores.take_paths([*run.config().images])
    qtbot.waitUntil(lambda: not scores.choices.busy)
    for entry in scores.choices.models.rows.values():
        entry.box.setChecked(False)
    window.show_page("train")
    qtbot.mouseClick(page.evaluate_button, Qt.LeftButton)
    qtbot.waitUntil(lambda: bool(scores.report.results) and not scores.running, timeout=PATIENCE)
    assert window.current_page is scores
    assert scores.report.results[0].trial.method.title == f"{run.path.name}/best"

    window.show_page("train")
    with qtbot.waitSignal(page.use_model) as used:
        qtbot.mouseClick(page.use_button, Qt.LeftButton)
    assert (used.args, window.current_page) == ([run.best], window.upscale)


@pytest.mark.skipif(sys.platform == "win32", reason="splits the command as a POSIX shell does")
def test_the_copied_command_makes_a_run_that_the_page_lists(page, qtbot, until, photos):
    qtbot.mouseClick(page.form.degradation.buttons["bicubic"], Qt.LeftButton)
    qtbot.mouseClick(page.command_button, Qt.LeftButton)
    program, *arguments = shlex.split(QApplication.clipboard().text())
    assert (program, arguments[-2:]) == ("lbnet", ["--minutes", "30"])
    with pytest.raises(SystemExit, match="0"):
        main([*arguments[:-2], "--steps", "3"])
    snapshot = until(page, State.FINISHED, step=3)
    assert (snapshot.config.images, snapshot.config.degradation) == ((photos,), "bicubic")
    assert page.runs.item(0).text() == "мои-b-photos-more-x2"

    qtbot.mouseClick(page.run_command_button, Qt.LeftButton)
    with pytest.raises(SystemExit, match="0"):
        main(shlex.split(QApplication.clipboard().text())[1:])
    qtbot.waitUntil(lambda: page.runs.count() == 2)
    assert RunFolder(next(iter(page.monitor.states)).path).config() == snapshot.config

    page.more_menu.actions()[0].trigger()
    assert page.view.state.value.text() == "Getting ready"
    assert until(page, State.RUNNING, step=4).run.config().minutes > 5


def test_a_killed_trainer_is_reported_and_can_be_resumed(page, qtbot, until):
    qtbot.mouseClick(page.start_button, Qt.LeftButton)
    until(page, State.RUNNING, step=1)
    [trainer] = trainers()
    trainer.kill()
    until(page, State.STOPPED)
    assert "ended unexpectedly" in page.toast.message.text()
    assert page.resume_button.isEnabled()
    assert page.use_button.isEnabled()


def test_the_trainers_own_error_is_shown(page, qtbot, photos):
    for picture in photos.iterdir():
        picture.unlink()
    qtbot.mouseClick(page.start_button, Qt.LeftButton)
    qtbot.waitUntil(page.toast.isVisible, timeout=PATIENCE)
    assert page.toast.message.text() == f"There are no pictures in {photos}."
    assert (page.runs.count(), page.monitor.training) == (0, None)


def test_stopping_at_once_leaves_nothing_behind(page, qtbot, home):
    qtbot.mouseClick(page.start_button, Qt.LeftButton)
    qtbot.mouseClick(page.stop_button, Qt.LeftButton)
    qtbot.waitUntil(page.start_button.isEnabled, timeout=PATIENCE)
    assert (trainers(), page.runs.count(), page.toast.isVisible()) == ([], 0, False)
    assert not (home / "runs").exists()


def test_a_missing_trainer_gets_a_sentence(page, qtbot, monkeypatch, tmp_path):
    monkeypatch.setattr(process, "program", lambda: [str(tmp_path / "absent")])
    qtbot.mouseClick(page.start_button, Qt.LeftButton)
    qtbot.waitUntil(lambda: page.toast.isVisible() and page.start_button.isEnabled())
    assert page.toast.message.text().startswith("Cannot start the trainer")
    qtbot.waitUntil(lambda: page.runs.count() == 0)


def test_problems_with_the_folder_show_before_the_start(page, qtbot, photos, picture_file):
    field = page.form.pictures
    (photos / "broken.jpg").write_text("not a picture")
    picture_file(f"{photos.name}/tiny.png", (20, 20))
    page.take_paths([photos])
    qtbot.waitUntil(lambda: field.verdict.text() == "3 of 5 pictures can be used.")
    assert ["broken.jpg" in field.notes.notes[0], "20×20" in field.notes.notes[1]] == [True, True]
    assert page.start_button.isEnabled()

    qtbot.mouseClick(page.form.scale.buttons[4], Qt.LeftButton)  # now all are too small
    qtbot.waitUntil(lambda: "this folder has 0" in field.verdict.text())
    assert not page.start_button.isEnabled()


def test_from_scratch_names_a_network_and_the_form_is_remembered(page, window, make_window, qtbot):
    qtbot.keyClick(page.form.start_from, Qt.Key_Home)
    qtbot.keyClick(page.form.model, Qt.Key_Down)
    page.form.minutes.setValue(7)
    config = page.form.config()
    assert (config.model, config.start_from, config.scale, config.minutes) == (
        "lbnet-t",
        None,
        2,
        7,
    )
    window.shutdown()
    window.hide()
    again = make_window().show_page("train")
    qtbot.waitUntil(again.start_button.isEnabled)
    assert again.form.config() == config
