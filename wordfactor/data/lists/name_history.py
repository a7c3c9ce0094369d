"""Listings and name histories merged into one dated list."""

import polars as pl

_COLUMNS = ["asset", "name", "start", "end", "industry", "fullname", "dated", "lot"]
_DAY = pl.duration(days=1)
_START, _END = pl.col("start"), pl.col("end")


def merge_names(rows: pl.DataFrame) -> pl.DataFrame:
    """The table that `read_stocks` gives, from the rows of all its sources.

    `rows` also have `listed`, `delisted` and `change`, which marks tushare's history. A row is of
    that history, or is dated by the user, or is undated: a plain listing.
    """
    rows = rows.with_row_index("order").with_columns(
        pl.col("order").min().over("asset"),
        pl.col("listed").min().over("asset"),
        pl.col("delisted").max().over("asset"),
        pl.col("lot").max().over("asset"),
        *(_filled_from_same_asset(name) for name in ["industry", "fullname"]),
        undated=_START.is_null() & _END.is_null() & ~pl.col("dated"),
    )
    rows = _without_recoded(rows)
    history = _within_listing(_in_sequence(rows.filter("change")))
    own = _within_listing(rows.filter(~pl.col("change") & ~pl.col("undated")))
    dated = pl.concat([history, own])
    plain = rows.filter("undated")
    # A name that the history dates must not also count before it was given.
    named = plain.join(history, on="asset", how="anti").join(own, on=["asset", "name"], how="anti")
    named = named.filter((pl.col("name") != "") | ~pl.col("asset").is_in(_assets_with_names(rows)))
    merged = pl.concat([dated, _within_listing(named), _gaps(history, plain)])
    merged = merged.sort("order", "start", maintain_order=True).select(_COLUMNS)
    return merged.unique(["asset", "name", "start", "end"], keep="first", maintain_order=True)


def _filled_from_same_asset(name: str) -> pl.Expr:
    text = pl.col(name)
    return pl.when(text != "").then(text).otherwise(text.max().over("asset"))


def _assets_with_names(rows: pl.DataFrame) -> pl.Series:
    return rows.filter(pl.col("name") != "")["asset"].implode()


def _without_recoded(rows: pl.DataFrame) -> pl.DataFrame:
    """Drop any code that is no longer listed and whose whole history a listed one repeats."""
    listed = rows.filter("undated", pl.col("delisted").is_null())["asset"].implode()
    changes = rows.filter("change").with_columns(listed=pl.col("asset").is_in(listed))
    changes = changes.with_columns(copied=pl.col("listed").any().over("name", "start"))
    old = changes.filter(~pl.col("listed") & pl.col("copied").all().over("asset"))
    return rows.join(old, on="asset", how="anti", maintain_order="left")


def _in_sequence(changes: pl.DataFrame) -> pl.DataFrame:
    """One name at a time: each ends, at the latest, the day before the next begins."""
    changes = changes.sort("asset", "start", "end", "name", nulls_last=True)
    changes = changes.unique(["asset", "start"], keep="first", maintain_order=True)
    return changes.with_columns(end=pl.min_horizontal(_END, _START.shift(-1).over("asset") - _DAY))


def _within_listing(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows cut to the days on which their asset was listed, less those that have none."""
    rows = rows.with_columns(
        start=pl.max_horizontal(_START, "listed"), end=pl.min_horizontal(_END, "delisted")
    )
    return rows.filter((_START <= _END).fill_null(True))


def _gaps(history: pl.DataFrame, plain: pl.DataFrame) -> pl.DataFrame:
    """Undated rows for the listed days that a history leaves out.

    Those before its last name have no name, since today's may not have existed yet.
    """
    since = (_END.shift(1).over("asset") + _DAY).fill_null(pl.col("listed"))
    before = history.with_columns(start=since, end=_START - _DAY, name=pl.lit(""))
    ends = history.unique("asset", keep="last").select("asset", since=_END + _DAY)
    after = plain.unique("asset", keep="last").join(ends, on="asset")
    after = after.with_columns(start="since", end="delisted").drop("since")
    gaps = pl.concat([before, after]).filter(_START.is_not_null())
    return _within_listing(gaps).with_columns(dated=False)
