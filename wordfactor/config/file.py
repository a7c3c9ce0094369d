"""The config as TOML: reading it, checking each key and value, and writing values."""

import glob
import json
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from wordfactor.config.settings import ANY, NEEDED, SECTIONS, SETTINGS, STEPS, CodeOrPath, Step
from wordfactor.errors import InputError

Sections = dict[str, dict[str, Any]]

_MAX_BYTES = 1_000_000
_BACKSLASHES = r"Put a Windows path between single quotes, as in 'D:\news'."
# For each type: the values that may stand for it, and how a message describes them.
_TYPES: dict[Any, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (int, "a whole number"),
    float: (int | float, "a number"),
    str: (str, "text in quotes"),
    Literal: (str, "one of its words"),
    date: (str | date, "a date"),
    Path: (str | os.PathLike, "a path in quotes"),
    CodeOrPath: (str | os.PathLike, "text in quotes"),
    Step: (Mapping, "a step, as in { smooth = { halflife = 5 } }"),
    list: (list | tuple | str | int, "a list"),
    dict: (Mapping, "a table, as in { name = ... }"),
}


def read_file(path: Path) -> Sections:
    """The checked settings in a file, with its paths made absolute."""
    from wordfactor.data import read_lines

    if not path.is_file():
        raise InputError(f"No such config file: {path}. Make one with `wordfactor init`.")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is too large to be a config file.")
    try:
        lines = read_lines(path)
    except InputError:
        raise InputError(f"{path} is not text that can be read. Save it as UTF-8.") from None
    try:
        return checked(tomllib.loads("\n".join([*lines, ""])), path.absolute().parent, SECTIONS)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = [*lines, ""][int(number[1]) - 1].strip()[:200] if number else ""
        line = re.sub(r"(://|notify).*", r"\1…", line)  # An address of a push is a secret.
        advice = _BACKSLASHES if "\\" in line else 'Write key = "text", with plain quotes.'
        raise InputError(f"{path} is not valid TOML: {error}: {line}\n{advice}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def checked(given: Mapping[str, Any], folder: Path, names: Collection[str] = SETTINGS) -> Sections:
    """The sections or steps among `names`, as the library takes them. Paths start at `folder`."""
    for name, keys in given.items():
        if name not in names and not isinstance(keys, Mapping):
            raise InputError(f"{name} stands before any section.{_home_of(name)}")
        if name not in names:
            raise InputError(f"There is no section [{name}]. {_nearest(name, names)}")
    return {name: _checked_keys(name, keys, folder) for name, keys in given.items()}


def toml(value: Any) -> str:
    """A value as TOML, in which any text stays text."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{toml(key)} = {toml(it)}" for key, it in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    # JSON's strings are TOML's, but for the control characters and line breaks that JSON allows.
    text = json.dumps(value, ensure_ascii=False, default=str)
    return re.sub(r"[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _checked_keys(name: str, given: Any, folder: Path) -> dict[str, Any]:
    known, place = SETTINGS[name], f"the step {name}" if name not in SECTIONS else f"[{name}]"
    if not isinstance(given, Mapping):
        example = "".join(f"{key} = ..." for key in list(known)[:1])
        form = f"{{ {name} = {{ {example} }} }}" if name in STEPS else f"[{name}] above {example}"
        raise InputError(f"{name} must hold keys; got {toml(given)}. Write {form}")
    values = {}
    for key, value in given.items():
        if (setting := known.get(key, known.get(ANY))) is None:
            raise InputError(f"{place} has no key {key}.{_home_of(key)} {_nearest(key, known)}")
        if value is not None:
            value = _checked_value(value, setting.kind, f"{key} in {place}", folder)
        values[key] = value
    return values


def _checked_step(step: Mapping[str, Any], folder: Path) -> Sections:
    if len(step) != 1:
        raise InputError(
            f"Each of the steps has one name, as in {{ smooth = {{ halflife = 5 }} }}; "
            f"got {toml(step)}."
        )
    [(name, given)] = step.items()
    if name not in STEPS:
        raise InputError(f"There is no step {name}. {_nearest(name, STEPS)}")
    arguments = _checked_keys(name, given, folder)
    if name in NEEDED and NEEDED[name] not in arguments:
        raise InputError(f"The step {name} needs the key {NEEDED[name]}.")
    return {name: arguments}


def _checked_value(value: Any, kind: Any, place: str, folder: Path) -> Any:
    """The value as the first of the kind's types that it fits."""
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    for option in options:
        base, inner = get_origin(option) or option, get_args(option)
        if base is Literal and value not in inner:
            continue
        if not isinstance(value, _TYPES[base][0]) or isinstance(value, bool) != (base is bool):
            continue
        if base is list:
            items = value if isinstance(value, list | tuple) else [value]
            return [_checked_value(it, inner[0], f"Each of {place}", folder) for it in items]
        if base is Step:
            return _checked_step(value, folder)
        if base is dict:
            return {
                key: _checked_value(it, inner[1], f"{key} of {place}", folder)
                for key, it in value.items()
            }
        if base is Path or (base is CodeOrPath and os.path.exists(folder / value)):  # noqa: PTH110
            return _path(os.fspath(value), place, folder)
        return str(value) if base is date else value
    if get_origin(kind) is Literal:
        raise InputError(f"{place} cannot be {toml(value)}. {_nearest(str(value), get_args(kind))}")
    wanted = " or ".join(_TYPES[get_origin(option) or option][1] for option in options)
    got = "" if "://" in toml(value) else f"; got {toml(value)}"
    raise InputError(f"{place} must be {wanted}{got}.")


def _path(text: str, place: str, folder: Path) -> str:
    if not text:
        raise InputError(f"{place} is empty. Give a file, folder or glob.")
    if re.search(r"[\x00-\x1f]", text):  # Between double quotes, TOML reads \n as a line break.
        raise InputError(f"{place} holds a control character. {_BACKSLASHES}")
    path = os.path.expanduser(text)  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    is_glob = glob.escape(path) != path and not os.path.exists(folder / path)  # noqa: PTH110
    return str(Path(glob.escape(str(folder)) if is_glob else folder, path))


def _nearest(word: str, right: Collection[str]) -> str:
    if close := get_close_matches(word.lower(), right, 1):
        return f"Did you mean {close[0]}?"
    return f"Choose from {', '.join(right)}." if right else "It takes none."


def _home_of(key: str) -> str:
    """Where a key belongs that is right in another place."""
    homes = [f"[{name}]" for name, keys in SECTIONS.items() if key in keys]
    homes = homes or [f"the step {name}" for name, keys in STEPS.items() if key in keys]
    if key in STEPS and not homes:
        return " It is one of the steps in [factor]."
    return f" It belongs in {' or '.join(homes)}." if homes else ""
