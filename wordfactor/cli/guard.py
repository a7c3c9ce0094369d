"""The one guard that keeps a command from writing over a file that it reads."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from wordfactor.errors import InputError

# The parameters that name a file to write.
OUTPUTS = ("out", "trades", "store")


def refuse_overwriting(params: Mapping[str, Any]) -> None:
    """Raise unless each output among a command's parameters is a file of its own."""
    # Any other value might name a file, so a new option is covered without being listed.
    others = [value for name, value in params.items() if name not in OUTPUTS]
    written: dict[Path, str] = {}
    for name in OUTPUTS:
        if not params.get(name):
            continue
        target = Path(params[name]).expanduser().resolve()
        if target in written:
            raise click.UsageError(f"--{name} and --{written[target]} name the same file.")
        written[target] = name
        if target.is_file() and any(target.samefile(file) for file in _files_named(others)):
            raise click.UsageError(f"--{name} {params[name]} is an input. Choose another name.")


def _files_named(value: Any) -> Iterator[Path]:
    """The files that the readers would open for a parameter's value."""
    from wordfactor.data.io.sources import expand

    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _files_named(item)
    elif isinstance(value, str | Path):
        try:
            yield from expand(value)
        except InputError:
            return  # It is no path, or one that the command will refuse before it writes.
