"""The `lbnet` command. Its modules import anything heavy inside their functions."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from lbnet.cli import evaluate, export, host, models, train, upscale
from lbnet.cli.common import VerboseOption, tell
from lbnet.cli.parent import end_with_parent
from lbnet.errors import LBNetError, explain
from lbnet.version import __version__

app = typer.Typer(
    name="lbnet",
    no_args_is_help=True,
    add_completion=False,
    # Help drawn with rich takes several times as long to appear.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(upscale.upscale)
app.command("eval")(evaluate.evaluate)
app.command()(train.train)
app.add_typer(models.app, name="models")
app.command()(export.export)
app.command("webgpu-host", hidden=True)(host.webgpu_host)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"LBNet Upscaler {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
    verbose: VerboseOption = False,
) -> None:
    """Upscale pictures with LBNet, and train and score the network."""


def _spare_the_collector() -> None:
    """Importing torch makes very many lasting objects, and searching them for garbage during the
    import and again at exit takes as long as a small picture does."""
    gc.set_threshold(100_000)
    # These list every object of their own that was not collected.
    noisy = {"OpenImageIO", "triton"}
    atexit.register(lambda: None if noisy & sys.modules.keys() else gc.freeze())


def _share_the_cores() -> None:
    """Idle OpenMP threads spin for milliseconds. Beside another busy program, such as the window
    upscaling, that halves the speed of training. torch reads these when it is imported."""
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    os.environ.setdefault("KMP_BLOCKTIME", "1")


def _flush_results() -> None:
    try:
        print(end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
        raise LBNetError(f"Cannot write to standard output: {error.strerror}.") from error


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit with its status. A user's error is one line, not a traceback."""
    if getattr(sys, "frozen", False):  # a trainer's data workers start this same program
        from multiprocessing import freeze_support

        freeze_support()
    end_with_parent()
    _spare_the_collector()
    _share_the_cores()
    for stream in (sys.stdout, sys.stderr):
        # A pipe on Windows defaults to a code page that cannot hold every file's name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            app(arguments, prog_name="lbnet")
        finally:
            _flush_results()
    except Exception as error:
        if (line := explain(error)) is None:
            raise
        logging.getLogger(__name__).info("The command failed.", exc_info=True)
        tell(f"Error: {line}")
        sys.exit(1)
