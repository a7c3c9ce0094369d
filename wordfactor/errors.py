"""The errors that a user can fix, and the checks that raise them."""

import math
from collections.abc import Collection
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType


class WordfactorError(Exception):
    """An error whose message gives the cause and the fix. Commands print it with no traceback."""


class InputError(WordfactorError, ValueError):
    """A file, table or option that cannot be used as given."""


class Question(InputError):
    """A meaning that a table does not prove, such as whether its prices are adjusted.

    Args:
        message: The question, and how to answer it in Python.
        key: The reader's argument that answers it, which is also its key in a config.
        answers: The values that it may take, by their words. Any text will do if there are none.
    """

    def __init__(
        self, message: str, key: str = "", answers: dict[str, object] | None = None
    ) -> None:
        super().__init__(message)
        self.key, self.answers = key, answers or {}


class ColumnError(Question):
    """A column that cannot be found, or whose meaning is open. `columns` answers it.

    Args:
        message: The cause, and the fix in Python.
        option: The command line's option that names this table's columns, if it has one.
        answers: What may be added to `columns`, by its words.
    """

    def __init__(
        self, message: str, option: str | None = None, answers: dict[str, object] | None = None
    ) -> None:
        super().__init__(message, "columns", answers)
        self.option = option


class StaleNewsError(InputError):
    """News that is too old or too damaged to give the signal asked for."""


class WriteError(WordfactorError, OSError):
    """A file that could not be written, as on a full disk."""


class MissingExtraError(WordfactorError, ImportError):
    """A feature whose optional dependency is not installed."""


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Raise `InputError` unless the value is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}; got {value!r}.")


def check_count(option: str, value: object, least: int = 1) -> None:
    """Raise `InputError` unless the value is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{option} must be a whole number of at least {least}; got {value!r}.")


def check_number(
    option: str, value: object, *, above: float = -math.inf, below: float = math.inf
) -> None:
    """Raise `InputError` unless the value is a number strictly between the bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not above < float(value) < below:
        bounds = {"above": above, "below": below}
        stated = [f" {word} {bound:g}" for word, bound in bounds.items() if math.isfinite(bound)]
        raise InputError(f"{option} must be a number{' and'.join(stated)}; got {value!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'This needs {module}. In the wordfactor folder, run: pip install ".[{extra}]"'
        ) from error
