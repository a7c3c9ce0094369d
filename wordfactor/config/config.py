"""From settings to the factor, the tear sheet, the backtest and the morning's orders."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wordfactor as wf
from wordfactor.config.file import Sections, checked, read_file
from wordfactor.config.settings import ANY, NEEDED, SECTIONS, STEPS, STRATEGY, TRADING, flag_of
from wordfactor.errors import InputError, Question, import_extra
from wordfactor.files import PathLike
from wordfactor.language import _

if TYPE_CHECKING:
    import pandas as pd

    from wordfactor.factor import Factor, FactorLike
    from wordfactor.morning import Brief
    from wordfactor.research import Study, TearSheet
    from wordfactor.themes import Themes
    from wordfactor.trading import Backtest

FILE_NAME = "wordfactor.toml"
# What the config's own factor is called among those that are combined.
_OWN = "news"
# The keys of [factor] that bear on the pass over the news.
_SEARCH = ("count", "cutoff", "calendar", "scorer", "aliases", "ignore")
_INPUTS = ("news", "stocks", "prices", "members")
_RESCORED = ("window", "method", "signed")
_SIGNED_COLUMN = re.compile(r"\b(tone|profit_change)\b", re.IGNORECASE)


def load_config(path: PathLike = FILE_NAME) -> Config:
    """Read a config file. The paths in it are relative to its folder.

    Args:
        path: A TOML file, such as `wordfactor init` writes.

    Raises:
        InputError: If a section, key or value is wrong. The message names it.
    """
    file = Path(path).expanduser()
    return Config(read_file(file), file)


@dataclass(frozen=True)
class Config:
    """Inputs and settings. Get one from `load_config`; `config["backtest"]` is a section's keys.

    Each method reads the inputs as they are at that moment.

    Attributes:
        sections: The settings that were given, by section and key.
        path: The file that they came from, or None.
    """

    sections: Sections = field(default_factory=dict, repr=False)  # It may hold secrets.
    path: Path | None = None

    def __getitem__(self, section: str) -> dict[str, Any]:
        given = self.sections.get(section, {})
        return {key: given[key] for key in SECTIONS[section] if given.get(key) is not None}

    def replace(self, **changes: dict[str, Any]) -> Config:
        """Change some settings, just as flags do.

        Args:
            **changes: Keys by section, as in `backtest={"top": 20}`, or arguments by step, as in
                `smooth={"halflife": 10}`. None unsets a key. Paths start at the current folder.

        Returns:
            A new config.
        """
        changes = checked(changes, Path.cwd() if self.path else Path())
        sections = {name: deepcopy(self[name]) for name in SECTIONS}
        source = changes.get("factor", {})
        if source.get("path") or source.get("weights"):  # It is whole, with its own steps.
            sections |= {"news": {}, "factor": {}} | ({"stocks": {}} if "path" in source else {})
        strategy = changes.get("backtest", {}).get("strategy")
        strategy = strategy or ("weights" if source.get("weights") else None)
        if strategy not in (None, self["backtest"].get("strategy", "spikes")):
            sections["backtest"] = _without(sections["backtest"], *STRATEGY)
        for name in SECTIONS:
            given = changes.get(name, {})
            if given.get("columns"):  # Each header is an answer of its own.
                given["columns"] = sections[name].get("columns", {}) | given["columns"]
            sections[name] |= given
        steps = sections["factor"]["steps"] = sections["factor"].get("steps") or []
        _change_steps(steps, changes)
        changed = Config(sections, self.path)
        # A trial with other settings must not cost the next morning a pass over all the news.
        before, after = ((each["news"], each["stocks"], each._search()) for each in (self, changed))
        if before != after and "store" not in source:
            sections["factor"].pop("store", None)
        return changed

    def factor(self) -> Factor:
        """The factor after its steps. With a `store`, only new and changed files are read."""
        settings = self["factor"]
        steps, signed = list(settings.get("steps", [])), settings.get("signed")
        if "weights" in settings:
            factor = self._weights()
        elif steps and "themes" in steps[0]:
            factor = self.themes(**steps.pop(0)["themes"]).factor()
        else:
            factor = self._saved() if "path" in settings else self._from_news()
            if "path" not in settings and not self.has_step("learn_tone"):
                signed = bool(signed)  # The tone may have been wanted only to select by it.
            steps.insert(_place_of("rescore", steps), {"rescore": {"signed": signed}})
        return self._after(factor, steps, cache(self.themes))

    def themes(self, **changes: Any) -> Themes:
        """`wf.find_themes` under [themes] or these `changes`, on the factor's clock."""
        options = _without(self.reading("cutoff", "calendar", "aliases", "ignore"), "tags")
        news, stocks = self.needed("news"), self.table("stocks")
        with self.asking("news"):
            return wf.find_themes(news, stocks, progress=True, **options | self["themes"] | changes)

    def study(self) -> Study:
        """`wf.study` of every combination of the lists under [study]."""
        grid, prices = self["study"], self.table("prices")
        if not grid.keys() & {*_RESCORED, "steps"}:
            raise InputError(
                "Say what to try, as in window = [10, 30] and steps = [[], [{ smooth = { halflife "
                f"= 5 }} }}]] under [study] of {self.path or FILE_NAME}, or with --windows."
            )
        base = _read_factor(grid["base"]) if "base" in grid else None
        options = _only(grid, "periods", "holdout")
        return wf.study(self._variants(grid), prices, base=base, progress=True, **options)

    def tear_sheet(self, factor: Factor | None = None) -> TearSheet:
        """`wf.tear_sheet` under [tearsheet], of the config's own factor unless one is given."""
        prices = self.table("prices")
        with self.asking("tearsheet"):
            return wf.tear_sheet(factor or self.factor(), prices, **self["tearsheet"])

    def backtest(self, factor: Factor | None = None) -> Backtest:
        """`wf.backtest` under [backtest], of the config's own factor unless one is given."""
        prices, options = self.table("prices"), self._trading() | self["backtest"]
        with self.asking("backtest"):
            return wf.backtest(factor or self.factor(), prices, **options)

    def orders(self, as_of: Any = None, factor: Factor | None = None) -> pd.DataFrame:
        """`wf.orders` for the account in [morning], by the strategy and costs of [backtest]."""
        from wordfactor.morning.journal import Journal
        from wordfactor.trading.orders_inputs import find_today

        options = {"prices": self.table("prices"), **self._account(), **self._trading()}
        factor = factor or self.factor()
        if "holdings" in options and "journal" in self["morning"]:
            journal = Journal(self["morning"]["journal"], factor, find_today(factor, as_of))
            options["holdings"] = journal.dated(options["holdings"])
        with self.asking("backtest"):
            return wf.orders(factor, as_of=as_of, **options)

    def brief(self, as_of: Any = None, factor: Factor | None = None, trial: bool = False) -> Brief:
        """`wf.brief` under [morning], which keeps and pushes it unless it is a `trial`.

        It has the same orders if [morning] has an account. By default it is of now.
        """
        from wordfactor.morning.push import pushing_failure

        morning, options = self["morning"], self._trading()
        with pushing_failure(None if trial else morning.get("notify")):
            account = self._account()
            if account and "path" in self["prices"]:
                options["prices"] = self._recent_prices(as_of)
            elif self.path is not None and not account:  # The file's strategy is for its backtest.
                options = _only(options, "threshold")
            factor = factor or self.factor()
        if "path" in self["news"]:
            options |= {"news": self["news"]["path"], **_only(self["news"], "columns", "dayfirst")}
        options |= _without(morning, "holdings", "cash") | account
        options["themes"] = morning.get("themes", True) and (self["themes"] or True)
        inputs = {f"{name}.{key}": it for name in _INPUTS for key, it in self[name].items()}
        inputs |= _only(self["factor"], "path", "steps", *_SEARCH)
        with self.asking("backtest"):
            return wf.brief(factor, as_of=as_of, trial=trial, settings=inputs, **options)

    def table(self, section: str, path: Any = None) -> pd.DataFrame:
        """Read the "stocks", "prices", "members" or "holdings" as their section says."""
        from wordfactor import data

        read = getattr(data, f"read_{section}")
        path, options = path or self.needed(section), _without(self[section], "path")
        if section == "members":
            options["weights"] = True
        with self.asking(section):
            try:
                # One --dayfirst serves all tables, but never overrules one that shows its order.
                return read(path, **_without(options, "dayfirst"))
            except InputError:
                if "dayfirst" not in options:
                    raise
            return read(path, **options)

    def has_step(self, name: str) -> bool:
        """Whether a step of that name is taken."""
        return any(name in step for step in self["factor"].get("steps", []))

    def reading(self, *keys: str) -> dict[str, Any]:
        """How to read the news: the keys of [news] but its path, and these keys of [factor]."""
        return _without(self["news"], "path") | _only(self["factor"], *keys)

    def needed(self, section: str) -> Any:
        """A section's path, or an error that says how to give it."""
        if "path" not in self[section]:
            flag = flag_of(section, "path")
            raise InputError(f"Give {flag}, or path in [{section}] of {self.path or FILE_NAME}.")
        return self[section]["path"]

    @contextmanager
    def asking(self, section: str) -> Iterator[None]:
        """Add to a reader's question the flag and this section's key that answer it."""
        try:
            yield
        except Question as question:
            key, file = question.key, self.path or FILE_NAME
            if key in SECTIONS[section] and not hasattr(question, "__notes__"):
                flag = flag_of(section, key).replace("/", " or ")
                advice = _("To answer, pass {flag}, or set {key} in [{section}] of {file}.")
                flag += " NAME=HEADER" if key == "columns" else ""
                question.add_note(advice.format(flag=flag, key=key, section=section, file=file))
            raise

    def _search(self) -> dict[str, Any]:
        """The arguments of `news_factor` that bear on the pass over the news."""
        signed = bool(self["factor"].get("signed") or _needs_tone(self["factor"].get("steps", [])))
        return self.reading(*_SEARCH) | {"signed": signed}

    def _from_news(self) -> Factor:
        from wordfactor.config.store import stored_factor

        if "path" not in self["news"] or "path" not in self["stocks"]:
            raise InputError(
                "Give NEWS and --stocks, or a saved --factor. To name them once, as path in [news] "
                f"and in [stocks] of {FILE_NAME}, run `wordfactor init`."
            )
        settings, search, stocks = self["factor"], self._search(), self.table("stocks")
        news, options = self.needed("news"), _only(settings, "window", "method")
        with ExitStack() as stack, self.asking("news"):
            if "scheduler" in settings:
                client = import_extra("distributed", "cluster").Client
                cluster = stack.enter_context(client(settings["scheduler"], timeout=10))
                options["executor"] = cluster.get_executor()
            if "store" in settings:
                return stored_factor(Path(settings["store"]), news, stocks, search, options)
            return wf.news_factor(news, stocks, progress=True, **search, **options)

    def _saved(self) -> Factor:
        """A saved factor, brought up to date with any news."""
        news, settings = self["news"], self["factor"]
        usable = ["aliases", "ignore", "scorer", "columns"] if "path" in news else []
        self._refuse_all_but(
            "A saved --factor has already read its news",
            news=["path", *usable],
            stocks=list(SECTIONS["stocks"]) if usable else [],
            factor=["path", "window", "method", "signed", *usable],
        )
        factor = wf.load_factor(settings["path"])
        if "path" in news:
            stocks = self.table("stocks") if "path" in self["stocks"] else None
            options = _only(news | settings, "dayfirst", *usable)
            with self.asking("news"):
                factor = factor.update(news["path"], stocks=stocks, progress=True, **options)
        return factor.rescore(**_only(settings, "window", "method"))

    def _weights(self) -> Factor:
        from wordfactor.factor.attributes import wide_table

        settings, reason = self["factor"], "--weights takes the place of the factor"
        self._refuse_all_but(reason, news=[], factor=["weights", "cutoff", "calendar"])
        if unfit := [name for name in STEPS if name != "within" and self.has_step(name)]:
            raise InputError(f"{reason}, so the step {unfit[0]} cannot apply.")
        stocks = self.table("stocks") if "path" in self["stocks"] else None
        table = wide_table(settings["weights"], "The weights", once=True)
        return wf.as_factor(table, stocks=stocks, **_only(settings, "cutoff", "calendar"))

    def _refuse_all_but(self, reason: str, **usable: list[str]) -> None:
        unfit = [
            flag_of(name, key) if self.path is None else f"{key} in [{name}]"
            for name, keys in usable.items()
            for key in _without(self[name], "steps", "dayfirst", *keys)
        ]
        if unfit:
            raise InputError(f"{reason}, so {', '.join(unfit)} cannot apply.")

    def _variants(self, grid: dict[str, Any]) -> Iterator[tuple[str, Factor]]:
        """The factor under each combination of settings and further steps, with a name for it."""
        chains, tried = grid.get("steps") or [[]], _only(grid, *_RESCORED)
        if any(tried.get("signed", [])) or any(map(_needs_tone, chains)):
            own = self.replace(factor={"signed": True}).factor()
            own = own.rescore(signed=self["factor"].get("signed", self.has_step("learn_tone")))
        else:
            own = self.factor()
        themes, names = cache(self.themes), Counter[str]()
        for steps in chains:
            # Themes have a window of their own, and no other method.
            if steps and "themes" in steps[0]:
                starts: Any = [({}, self.themes(**steps[0]["themes"]).factor())]
                steps = steps[1:]
            else:
                every = (dict(zip(tried, each, strict=True)) for each in product(*tried.values()))
                starts = ((settings, own.rescore(**settings)) for settings in every)
            for settings, start in starts:
                variant = self._after(start, steps, themes)
                added = variant.recipe.replace(own.recipe, "").lstrip(".")
                words = [*(f"{key}={value}" for key, value in settings.items()), added]
                name = ", ".join(filter(None, words)) or own.recipe
                names[name] += 1
                yield name if names[name] == 1 else f"{name} #{names[name]}", variant

    def _after(self, factor: Factor, steps: list[Sections], themes: Callable[[], Themes]) -> Factor:
        for step in steps:
            [(name, arguments)] = step.items()
            if arguments.get("over") == "themes":
                arguments = {"over": themes()}
            factor = self._take(factor, name, arguments)
        return factor

    def _take(self, factor: Factor, step: str, arguments: dict[str, Any]) -> Factor:
        """Call the factor's method of that name. The cases are those that need something more."""
        match step:
            case "themes":
                raise InputError("The step themes takes the factor's place, so it must come first.")
            case "negate":
                return -factor
            case "within":
                return factor.within(self.table("members", arguments["members"]))
            case "learn_tone":
                return factor.learn_tone(self.table("prices"), **arguments)
            case "combine":
                if _OWN in arguments["factors"]:
                    raise InputError(f"{_OWN} is the factor's own name. Combine it with another.")
                others = {name: _read_factor(path) for name, path in arguments["factors"].items()}
                return wf.combine({_OWN: factor, **others}, **_without(arguments, "factors"))
        return getattr(factor, step)(**arguments)

    def _trading(self) -> dict[str, Any]:
        usual = {"strategy": "weights"} if "weights" in self["factor"] else {}
        return usual | _only(self["backtest"], *TRADING)

    def _recent_prices(self, as_of: Any) -> pd.DataFrame:
        """Those that a brief needs. Years of the whole market's would take much of its memory."""
        from wordfactor.market import Clock
        from wordfactor.trading.orders_inputs import recent_prices

        day = Clock("24/7").moment(as_of).tz_localize(None).normalize()
        return recent_prices(self.table("prices"), day, self._trading())

    def _account(self) -> dict[str, Any]:
        account = _only(self["morning"], "holdings", "cash")
        if "holdings" in account:
            account["holdings"] = self.table("holdings", account["holdings"])
        return account


def _needs_tone(steps: list[Sections]) -> bool:
    """Whether a step learns a tone, or selects by one or by what else a signed factor reads."""
    selections = [step["select"] for step in steps if "select" in step]
    is_asked = (s.get("tone") or _SIGNED_COLUMN.search(s.get("where") or "") for s in selections)
    return any(is_asked) or any("learn_tone" in step for step in steps)


def _change_steps(steps: list[Sections], changes: Sections) -> None:
    """Set each argument in the step that has it, or add the step at its usual place."""
    wanted = [(name, changes[name]) for name in STEPS if name in changes.keys() - SECTIONS]
    if "tone" in changes.get("select", {}):  # It comes last, since the tone may be a learnt one.
        tone = {"tone": changes["select"].pop("tone")}
        wanted = [*(step for step in wanted if step != ("select", {})), ("select", tone)]
    for name, arguments in wanted:
        learnt = [at + 1 for at, step in enumerate(steps) if "learn_tone" in step]
        first = max(learnt, default=0) if name == "select" and "tone" in arguments else 0
        alike = [step[name] for step in steps[first:] if name in step]
        if not alike:
            alike = [{}]
            steps.insert(first or _place_of(name, steps), {name: alike[0]})
        if ANY in STEPS[name]:  # One flag gives all of such a step's arguments.
            alike[0].clear()
        for key, value in arguments.items():
            next((own for own in alike if key in own), alike[0])[key] = value
        if name in NEEDED and alike[0].get(NEEDED[name]) is None:
            raise InputError(f"The step {name} needs {flag_of(name, NEEDED[name])}.")


def _place_of(name: str, steps: list[Sections]) -> int:
    """Where a new step goes: before the first one that is not earlier in `STEPS`."""
    later = list(STEPS)[list(STEPS).index(name) :]
    return next((at for at, step in enumerate(steps) if step.keys() & later), len(steps))


def _read_factor(path: str) -> FactorLike:
    """A saved factor or, failing that, a wide or long table."""
    from wordfactor.factor.attributes import wide_table

    if Path(path).suffix.lower() != ".parquet":
        return wide_table(path, path)
    try:
        return wf.load_factor(path)
    except InputError as unsaved:
        try:
            return wide_table(path, path)
        except InputError as error:
            raise InputError(f"{unsaved} Nor is it a table of values: {error}") from None


def _only(settings: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key in keys}


def _without(settings: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in keys}
