"""The `wordfactor` command. Commands import the library inside their bodies, to start fast."""

import atexit
import gc
import io
import logging
import sys
from importlib import import_module
from typing import Any

import click

from wordfactor import __version__
from wordfactor.cli.output import StaleNews
from wordfactor.errors import ColumnError, StaleNewsError, WordfactorError

_MODULES = {
    "init": "init", "demo": "factor", "factor": "factor", "signal": "factor", "explain": "factor",
    "tearsheet": "factor", "study": "factor", "backtest": "trading", "fetch": "fetch",
    "orders": "trading", "brief": "trading",
    "themes": "topics",
    "keywords": "topics", "similar": "topics", "trends": "topics", "graph": "topics",
    "sentiment": "sentiment",
}  # fmt: skip


class _Notices(logging.Handler):
    """Shows what the library has to tell, such as that the store is being rebuilt."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _MODULES:
            return None
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except StaleNewsError as error:
            raise StaleNews(str(error)) from error
        except (WordfactorError, OSError) as error:
            raise click.ClickException("\n".join([str(error), *_advice(error)])) from error


def _advice(error: Exception) -> list[str]:
    """How to answer on the command line. A config notes that on the questions about its tables."""
    if hasattr(error, "__notes__") or not isinstance(error, ColumnError):
        return getattr(error, "__notes__", [])
    fix = f"pass {error.option}" if error.option else "rename the header in the file"
    return [f"On the command line, {fix}."]


@click.group(cls=_Commands, context_settings={"show_default": True, "max_content_width": 100})
@click.version_option(__version__)
def main() -> None:
    """Turn news into a stock factor, a tear sheet and a backtest."""
    # Importing pandas makes many objects and no garbage. Searching them costs a tenth of a second.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("wordfactor")
    log.handlers = [_Notices()]
    log.setLevel(logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # consoles that lack Chinese
