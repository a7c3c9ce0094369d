"""A long DataFrame of prices whose cells need no parsing, read without a copy."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from wordfactor.data import marker
from wordfactor.data.io import asset_columns
from wordfactor.data.io.frames import frame_columns
from wordfactor.data.io.headers import Fields, key
from wordfactor.data.io.sheets import Column
from wordfactor.data.io.sources import describe
from wordfactor.data.prices import layouts
from wordfactor.data.prices.numbers import NUMBER_FIELDS, PriceRows, completed, our_numbers
from wordfactor.market.codes import normalize_code

# A code with anything else in it goes to `parse_codes`, which may mend or refuse it.
_PLAIN_CODE = re.compile(r"(?!\d{5}$)[\w^&=]+([.-][A-Za-z]+)*|[A-Za-z]+\.\d{6}")


def typed_rows(frame: pd.DataFrame, fields: Fields) -> PriceRows | None:
    """The rows of a long frame that needs no parsing, whatever its headers; otherwise None.

    Every report reads its prices again, and this spares it a copy of them.
    """
    columns = frame_columns(frame)
    names = [name for name, _ in columns]
    found, vendor = fields.match(names, describe(frame)), fields.vendor(names)
    given = {field: columns[at][1] for field, at in found.items()}
    if frame.empty or vendor.skip or vendor.respell or not _is_typed(given, names):
        return None

    def refuse(name: str, wrong: np.ndarray, why: str) -> None:
        rows = pl.int_range(len(frame), eager=True)
        values = pl.Series(given[name].to_numpy())
        Column(values, names[found[name]], rows, describe(frame)).refuse(pl.Series(wrong), why)

    numbers = {name: given[name].to_numpy(float) for name in NUMBER_FIELDS if name in given}
    with ThreadPoolExecutor(1) as pool:  # 3.6 million rows take 57 ms, or 78 without it
        numbering = pool.submit(_numbered, given["asset"])
        dates = pd.DatetimeIndex(given["date"]).as_unit("us").to_numpy()
        are_days = _are_days(dates)
        valid = our_numbers(numbers, vendor, refuse)
    spelt, positions = numbering.result()
    if not (are_days and spelt and all(map(_PLAIN_CODE.fullmatch, spelt))):
        return None
    ours = [normalize_code(code) for code in spelt]
    assets, codes = asset_columns.renumbered(ours, positions)
    named = {field: names[at] for field, at in found.items()}
    arrays = completed(valid | {"date": dates, "code": codes}, assets, named, vendor)

    text = str(pd.Series([""]).dtype)  # whichever this version of pandas gives to text
    kept = {name: "float64" for name in numbers if arrays.get(name) is numbers[name]}
    kept |= {"date": "datetime64[us]"} | ({"asset": text} if ours == spelt else {})
    shared = {name: pd.Series(given[name]) for name in kept if str(given[name].dtype) == kept[name]}
    simulated = "source" in given and marker.any_simulated(_distinct(given["source"]))
    return PriceRows(arrays, assets, simulated, shared)


def _is_typed(given: Mapping[str, pd.Series | pd.Index], names: list[str]) -> bool:
    kinds = {
        name: values.dtype.kind if isinstance(values.dtype, np.dtype) else None
        for name, values in given.items()
    }
    return (
        {"date", "asset", "close"} <= given.keys()
        and kinds["date"] == "M"
        and given["asset"].dtype.kind in "OU"
        and all(kinds[name] in ("f", "i", "u") for name in NUMBER_FIELDS if name in given)
        and not any(key(name) in layouts.CLOCKS for name in names)
    )


def _numbered(assets: pd.Series | pd.Index) -> tuple[list[str], np.ndarray]:
    """The distinct spellings and each row's position among them; none unless all are text."""
    with suppress(pa.ArrowException):  # text mixed with numbers
        texts = pa.chunked_array(pa.array(assets))
        if not texts.null_count:
            coded = texts.dictionary_encode().unify_dictionaries().combine_chunks()
            return [str(code) for code in coded.dictionary.to_pylist()], coded.indices.to_numpy()
    return [], np.array([])


def _distinct(values: pd.Series | pd.Index) -> pd.Index:
    if isinstance(values.dtype, pd.CategoricalDtype) and len(values.dtype.categories) == 1:
        return values.dtype.categories
    return pd.Index(values.unique())


def _are_days(dates: np.ndarray) -> bool:
    """Whether no date is blank or has a time of day."""
    day = np.timedelta64(1, "D") // np.timedelta64(1, "us")
    moments = dates.view(np.int64)
    # In blocks that stay in the cache, and by division, which numpy does faster than remainders.
    blocks = np.array_split(moments, len(moments) // 65_536 + 1)
    return all((block // day * day == block).all() for block in blocks)
