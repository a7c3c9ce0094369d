"""The store: the plain news factor, saved with a note of what it has read. It is only a cache.

A file whose size and times are as noted is not opened again. `Factor.update` can add articles but
take none back, so any other change means a rebuild, unless every old article is still there. To
tell that, the note has a hash of each article in the newest files, which are the ones that grow.
"""

import base64
import hashlib
import json
import logging
import mmap
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data import news_parts
from wordfactor.data.coverage import read_note
from wordfactor.data.io.sources import expand
from wordfactor.errors import InputError, WriteError
from wordfactor.factor import Factor, news_factor
from wordfactor.factor.storage import read_noted_factor, write_factor
from wordfactor.language import _

_log = logging.getLogger("wordfactor")
# The note opens with this. Only a file that holds it is ever replaced.
_MARK = "wordfactor-store-1:"
# So many of the newest files are watched, up to a quarter of the news within these bounds in bytes.
_WATCHED_FILES, _WATCHED_BYTES = 40, (64e6, 512e6)
# Until the changed files are this share of all, it is quicker to read them again than to write.
_WORTH_WRITING = 0.003
_USUAL_SCORING = {key: news_factor.__kwdefaults__[key] for key in ("window", "method")}  # type: ignore[index]

# By each file's path: its size, and the times at which it was last written and last changed.
Stamps = dict[str, list[int]]


def stored_factor(
    store: Path, news: Any, stocks: pd.DataFrame, search: dict[str, Any], options: dict[str, Any]
) -> Factor:
    """What `news_factor` gives, from the store and the files that are new or changed.

    Args:
        store: The file to keep up to date.
        news: A file, folder or glob, or a list of them.
        stocks: As `read_stocks` gives them.
        search: The arguments of `news_factor` whose change calls for a rebuild.
        options: Its other arguments: the window, the method and the executor.
    """
    files = {str(file.absolute()): _stamp(file) for file in expand(news)}
    folders = {Path(path).resolve() for path in (news if isinstance(news, list) else [news])}
    if str(store.absolute()) in files or folders & set(store.resolve().parents):
        raise InputError(f"The store {store} lies among the news. Keep it in another folder.")
    note: dict[str, Any] = {"search": _digest(search), "stocks": _digest(stocks.to_csv())}
    note["files"] = files
    factor, old = _open(store, note["search"])
    scoring = {key: options.get(key, usual) for key, usual in _USUAL_SCORING.items()}
    if factor is not None and all(old[key] == note[key] for key in note):
        return factor.rescore(**scoring)
    changed = [name for name in files if files[name] != old["files"].get(name)]
    watched = _newest(files)
    with _snapshots([name for name in watched if name in changed]) as copies:
        hashes = {name: _hashes(copy, search) for name, copy in copies.items()}
        if factor is not None:
            # A new stock list alone is brought in with news that the store already has.
            added = [copies.get(name, name) for name in changed or (watched or list(files))[:1]]
            try:
                _check_nothing_lost(old, files, hashes)
                executor = options.get("executor")
                factor = factor.update(added, stocks=stocks, executor=executor, progress=True)
            except InputError as error:
                _log.info(_("Rebuilding the store. {cause}").format(cause=error))
                factor = None
        if factor is None:
            whole = [copies.get(name, name) for name in files]
            factor = news_factor(whole, stocks, progress=True, **search, **options)
        elif 0 < _size(files, changed) < _WORTH_WRITING * _size(files, files):
            return factor.rescore(**scoring)
    known = {name: _packed(found) for name, found in hashes.items()}
    for name in (name for name in watched if name not in copies):
        if _stamp(Path(name)) == files[name]:  # Or else it may have been read while it changed.
            known[name] = old["hashes"].get(name)
    _save(store, factor, note | {"hashes": known})
    return factor.rescore(**scoring)


def _open(store: Path, search: str) -> tuple[Factor | None, dict[str, Any]]:
    """The stored factor and its note, if it is whole and was made by the same search."""
    if store.is_file() and _is_ours(store):
        try:
            panel, text = read_noted_factor(store)
        except InputError:
            text = ""
        note = json.loads(text.removeprefix(_MARK)) if text.startswith(_MARK) else {}
        if note.get("search") == search:
            return Factor(panel), note
        cause = _("The settings or wordfactor have changed.") if note else _("It is damaged.")
        _log.info(_("Rebuilding the store. {cause}").format(cause=cause))
    return None, {"files": {}, "hashes": {}}


def _save(store: Path, factor: Factor, note: dict[str, Any]) -> None:
    """Write the store if that can be done, since the factor is right without it."""
    if not _is_ours(store):
        foreign = _(
            "{path} is not a store, or is damaged, so it was left alone and all the news was read. "
            "Delete it, or give the store another name."
        )
        _log.warning(foreign.format(path=store))
        return
    try:
        write_factor(store, factor.panel, _MARK + json.dumps(note))
    except (InputError, WriteError) as error:
        _log.warning(error)


def _is_ours(store: Path) -> bool:
    """Whether the name is free, or holds a store, even a damaged one."""
    if not store.is_file() or not store.stat().st_size:
        return True
    with store.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.rfind(_MARK.encode()) >= 0


def _stamp(file: Path) -> list[int]:
    facts = file.stat()
    return [facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns]


def _size(files: Stamps, names: Iterable[str]) -> int:
    return sum(files[name][0] for name in names)


def _digest(given: Any) -> str:
    """A hash of some settings, the files that they name, and the code that reads the news."""
    digest = hashlib.sha256(repr([given, version("exchange_calendars")]).encode())
    if isinstance(given, dict):
        package = Path(__file__).parents[1]
        paths = sorted(path for end in ("py", "txt", "npz") for path in package.rglob(f"*.{end}"))
        named = [given.get(key) for key in ("aliases", "ignore", "scorer")]
        for path in [
            *paths,
            *(it for name in named if isinstance(name, str) for it in expand(name)),
        ]:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _newest(files: Stamps) -> list[str]:
    """The files whose articles are noted, so that they may grow without a rebuild."""
    room = np.clip(_size(files, files) / 4, *_WATCHED_BYTES)
    # Copying gives files their times in any order, so the last names count as new too.
    by_time = sorted(files, key=lambda name: max(files[name][1:]), reverse=True)
    names: list[str] = []
    for name in dict.fromkeys(chain(*zip(by_time, reversed(files), strict=True))):
        if files[name][0] <= room and len(names) < _WATCHED_FILES:
            names.append(name)
            room -= files[name][0]
    return names


@contextmanager
def _snapshots(names: list[str]) -> Iterator[dict[str, str]]:
    """Copies of files that a collector may be writing, so that what is noted is what was read."""
    with TemporaryDirectory(prefix="wordfactor-") as folder:
        copies = {
            name: str(Path(folder, str(at), Path(name).name)) for at, name in enumerate(names)
        }
        for name, copy in copies.items():
            Path(copy).parent.mkdir()
            shutil.copyfile(name, copy)
        try:
            yield copies
        except InputError as error:
            for name, copy in copies.items():
                error.args = (str(error).replace(copy, name),)
            raise


def _hashes(name: str, search: dict[str, Any]) -> np.ndarray | None:
    """A hash of each row of a file, or None if the file cannot be read without the others."""
    reading = {key: search.get(key) for key in ("columns", "tags", "tz", "dayfirst")}
    try:
        batches = (batch for part in news_parts(name, **reading) for batch in part.batches())
        hashes = [batch.hash_rows().to_numpy() for batch in batches]
    except InputError:
        return None
    # A download also tells, by its name and its own note, what time was covered.
    download = [int(_digest(Path(name).name)[:16], 16)] if read_note(Path(name)) else []
    return np.concatenate([np.array(download, np.uint64), *hashes])


def _packed(hashes: np.ndarray | None) -> str | None:
    return None if hashes is None else base64.b64encode(hashes.tobytes()).decode()


def _check_nothing_lost(
    old: dict[str, Any], files: Stamps, hashes: dict[str, np.ndarray | None]
) -> None:
    """Raise unless all the articles of each changed or removed file are among the new ones."""
    present = np.concatenate(
        [np.empty(0, np.uint64), *(h for h in hashes.values() if h is not None)]
    )
    for name in (name for name, stamp in old["files"].items() if stamp != files.get(name)):
        noted = old["hashes"].get(name)
        before = np.frombuffer(base64.b64decode(noted or ""), np.uint64)
        if noted is None or not np.isin(before, present).all():
            raise InputError(_("{path} has changed or is gone.").format(path=name))
