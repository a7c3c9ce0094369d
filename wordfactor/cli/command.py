"""What commands do first: read the config, lay the flags over it, and guard the inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from wordfactor.config import FILE_NAME, Config, load_config
from wordfactor.config.file import Sections
from wordfactor.config.settings import ANY, SETTINGS, STEPS, Setting, flag_of
from wordfactor.errors import InputError
from wordfactor.language import LANGUAGES, _, locale_language, speaking

# The parameters that name a file to write.
OUTPUTS = ("out", "trades", "store")
_LANG_HELP = "The language of pages and sentences.  [default: the locale's]"
_CONFIG_HELP = f"Settings, which flags beat.  [default: {FILE_NAME}, if it is here]"
_METAVARS: dict[Any, str] = {
    Path: "FILE", list[Path]: "PATH", date: "DATE", int | float: "N|SHARE",
    list[str]: "NAME,...", list[int]: "N,...",
    dict[str, Path]: "NAME=FILE", dict[str, float]: "NAME=NUMBER,...",
}  # fmt: skip


def settings_in(*sections: str, but: Sequence[str] = ()) -> list[str]:
    """The settings of these sections or steps, as "section.key"."""
    names = (f"{name}.{key}" for name in sections for key in SETTINGS[name])
    return [name for name in names if name not in but]


# What every command takes that has a factor.
FACTOR = settings_in(
    "news", "stocks", "factor", *STEPS, "members", "prices", but=["factor.weights"]
)


class StandardCommand(click.Command):
    """A command that takes --lang, and never replaces an input."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(click.Option(["--lang"], type=click.Choice(LANGUAGES), help=_LANG_HELP))

    def invoke(self, ctx: click.Context) -> Any:
        with speaking(ctx.params.pop("lang") or locale_language()):
            refuse_overwriting(self.prepare(ctx))
            return super().invoke(ctx)

    def prepare(self, ctx: click.Context) -> dict[str, Any]:
        """Make the command's arguments ready, and give all that it may read or write."""
        return ctx.params


class ConfigCommand(StandardCommand):
    """A command that is called with a `config`: the file's settings, and over them its flags.

    `click.get_current_context().meta["flags"]` has the flags alone, by section and key.

    Args:
        settings: Those that it has flags for, as "section.key".
        page: The name of its page beside the config file, if there is no --out.
        reads_file: False leaves the config to the flags.
    """

    def __init__(
        self,
        *arguments: Any,
        settings: list[str],
        page: str = "",
        reads_file: bool = True,
        **more: Any,
    ) -> None:
        super().__init__(*arguments, **more)
        self.page, self.reads_file = page, reads_file
        self.places: dict[str, list[tuple[str, str]]] = {}
        by_flag: dict[str, click.Parameter] = {}
        for section, key in (name.split(".") for name in settings):
            if flag := flag_of(section, key):
                param = by_flag.setdefault(flag, _parameter(flag, key, SETTINGS[section][key]))
                self.places.setdefault(str(param.name), []).append((section, key))
        self.params += by_flag.values()
        if "learn_tone.target" in settings:
            learn = "Sign with a tone that is learnt from --prices."
            self.params.append(click.Option(["--learn-tone"], is_flag=True, help=learn))
        if reads_file:
            self.params += [
                click.Option(["--config"], metavar="FILE", help=_CONFIG_HELP),
                click.Option(["--no-config"], is_flag=True, help="Read no config file."),
            ]

    def prepare(self, ctx: click.Context) -> dict[str, Any]:
        params, file = ctx.params, Config()
        if self.reads_file:
            path = params.pop("config") or (FILE_NAME if Path(FILE_NAME).exists() else None)
            if not params.pop("no_config") and path:
                file = load_config(path)
                click.echo(_("Using the settings in {path}").format(path=path), err=True)
        flags = ctx.meta["flags"] = self._pop_flags(params, file)
        config = params["config"] = file.replace(**flags)
        if self.page and not params["out"] and params.get("form") != "json":
            if file.path is None:
                raise click.UsageError("Give --out FILE.html.")
            params["out"] = str(file.path.with_name(self.page))
        # A store that this run does not use is spared like an input.
        store = config["factor"].get("store")
        inputs = config.replace(factor={"store": None if store else file["factor"].get("store")})
        return params | {"config": [inputs.sections, file.path], "store": store}

    def _pop_flags(self, params: dict[str, Any], file: Config) -> Sections:
        flags: Sections = {}
        for name, places in self.places.items():
            if (value := params.pop(name)) is not None:
                for section, key in places:
                    flags.setdefault(section, {}).update(value if key == ANY else {key: value})
        if params.pop("learn_tone", False):
            flags.setdefault("learn_tone", {})
        elif "learn_tone" in flags and not file.has_step("learn_tone"):
            raise click.UsageError("--learn-target has no effect without --learn-tone.")
        return flags


def _parameter(flag: str, key: str, setting: Setting) -> click.Parameter:
    """The option for a setting. Its value is None unless it is given."""
    if flag == "NEWS":
        return click.Argument(["news"], nargs=-1, callback=lambda _c, _p, paths: paths or None)
    kind = setting.kind
    is_several = get_origin(kind) in (list, dict) or key == ANY
    options: dict[str, Any] = {"default": None, "multiple": is_several}
    if get_origin(kind) is Literal:
        options["type"] = click.Choice(get_args(kind))
    elif kind in (int, float):
        options["type"] = kind
    elif kind is not bool:
        options["callback"] = lambda _c, _p, given: _parsed(given, key, setting)
    options |= {"metavar": _metavar(setting), "help": setting.help, "hidden": not setting.help}
    return click.Option(flag.split(), **options)


def _metavar(setting: Setting) -> str | None:
    return setting.metavar or _METAVARS.get(setting.kind)


def _parsed(given: Any, key: str, setting: Setting) -> Any:
    """A flag's text, or its several texts, as the setting's type."""
    kind = setting.kind
    if given is None or given == ():
        return None
    if isinstance(given, str):
        # 50 is a count and 0.2 a share. Anything else is left for the config to judge.
        for number in (each for each in (int, float) if each in get_args(kind)):
            with suppress(ValueError):
                return number(given)
        return given
    if key == ANY:
        files = _by_name(
            [pair for pair in given if pair != "industry"], "size=caps.csv, or industry"
        )
        return {"industry": True} | files if "industry" in given else files
    if key == "columns":
        pairs = [item.split("=", 1) for text in given for item in text.split(",")]
        if any(len(pair) != 2 for pair in pairs):
            raise click.BadParameter("write pairs such as time=发布时间,text=正文")
        return {header: name for name, header in pairs}
    if str(_metavar(setting)).endswith(",..."):
        given = [item.strip() for text in given for item in text.split(",")]
    if kind == dict[str, float]:
        return {name: click.FLOAT(it) for name, it in _by_name(given, "news=-1,size=1").items()}
    if get_origin(kind) is dict:
        return _by_name(given, "size=caps.csv")
    if kind in (list[str], list[Path]):
        return given
    words = " ".join(given).split()
    if kind == list[int] and not all(word.isdecimal() for word in words):
        raise click.BadParameter("give whole numbers between commas, as in 1,5,10.")
    return list(map(int, words)) if kind == list[int] else words


def _by_name(pairs: Sequence[str], example: str) -> dict[str, str]:
    """NAME=VALUE pairs as a dict. The error for a malformed or repeated one shows `example`."""
    named = {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}
    if len(named) < len(pairs) or not all([*named, *named.values()]):
        raise click.BadParameter(f"give each name once, with its value, as in {example}.")
    return named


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
