"""The options that smooth, neutralise and combine a command's factor, in that order."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wordfactor.cli.values import by_name
from wordfactor.errors import InputError

if TYPE_CHECKING:
    from wordfactor.factor import Factor, FactorLike

# What the command's own factor is called among those that are combined.
_OWN = "news"


def _controls(_context: click.Context, _option: click.Parameter, given: list[str]) -> Any:
    files = by_name([pair for pair in given if pair != "industry"], "size=caps.csv, or industry")
    return {"industry": True} | files if "industry" in given else files


def _factors(_context: click.Context, _option: click.Parameter, given: list[str]) -> Any:
    files = by_name(given, "reversal=reversal.csv")
    if _OWN in files:
        raise click.BadParameter(f"{_OWN} is the command's own factor. Choose another name.")
    return files


def _weights(_context: click.Context, _option: click.Parameter, given: str | None) -> Any:
    if given is None:
        return None
    pairs = by_name(given.split(","), "news=-1,reversal=1")
    return {name: click.FLOAT(number) for name, number in pairs.items()}


_OPTIONS = [
    click.option(
        "--smooth", type=float, metavar="DAYS", help="Smooth the values with this half-life."
    ),
    click.option(
        "--neutralize", metavar="NAME=FILE|industry", multiple=True, callback=_controls,
        help="Take out a table, such as size, or the industries. May be repeated.",
    ),
    click.option(
        "--combine", metavar="NAME=FILE", multiple=True, callback=_factors,
        help="Add a saved factor, or a table that is known at the close. May be repeated.",
    ),
    click.option(
        "--combine-weights", metavar="NAME=NUMBER,...", callback=_weights,
        help="Such as news=-1,reversal=1.  [default: 1 each]",
    ),
]  # fmt: skip


def transform_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command that takes `factor`, and call it with the factor they make."""

    @wraps(command)
    def run(
        factor: Factor,
        smooth: float | None,
        neutralize: dict[str, Any],
        combine: dict[str, str],
        combine_weights: dict[str, float] | None,
        **options: Any,
    ) -> Any:
        from wordfactor.factor import inputs

        if combine_weights and not combine:
            raise click.UsageError("--combine-weights needs --combine NAME=FILE.")
        if smooth is not None:
            factor = factor.smooth(smooth)
        if neutralize:
            factor = factor.neutralize(**neutralize)
        if combine:
            others = {name: _read_factor(path) for name, path in combine.items()}
            factor = inputs.combine({_OWN: factor, **others}, combine_weights)
        return command(factor=factor, **options)

    for option in reversed(_OPTIONS):
        option(run)
    return run


def _read_factor(path: str) -> FactorLike:
    """A saved factor or, failing that, a wide or long table."""
    from wordfactor.factor import load_factor
    from wordfactor.factor.attributes import wide_table

    if Path(path).suffix.lower() != ".parquet":
        return wide_table(path, path)
    try:
        return load_factor(path)
    except InputError as unsaved:
        try:
            return wide_table(path, path)
        except InputError as error:
            raise InputError(f"{unsaved} Nor is it a table of values: {error}") from None
