"""What each kind of news followed and what followed it; and the factor without price reports."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from wordfactor.errors import InputError
from wordfactor.factor.reactions import Reactions
from wordfactor.research.sample import LEAST_VOLUME_DAYS, VOLUME_OVERLAP, Sample
from wordfactor.research.statistics import correlations, rank_ic
from wordfactor.sentiment.events import EVENTS, event_numbers
from wordfactor.stats.grids import by_blocks, divide, row_mean, take_rows
from wordfactor.stats.ranks import Ranked
from wordfactor.stats.significance import days_in, estimates, holm


def by_event(sample: Sample, spikes: np.ndarray) -> pd.DataFrame:
    """`TearSheet.by_event`, from the mentions on the final days and within the factor's index.

    An event's mentions of one day are averaged first, and the test is over days. A hundred
    articles on one morning are then one observation, as they share that day's shocks.
    """
    factor = sample.factor
    mentions = factor.mention_rows
    if mentions is None:
        return pd.DataFrame()
    members = np.ones_like(sample.kept) if factor.members is None else factor.final(factor.members)
    day, asset = mentions["day"].to_numpy(), mentions["asset"].to_numpy()
    cells = day.astype(np.intp) * len(sample.assets) + asset
    used = np.flatnonzero((cells < members.size) & members.take(cells, mode="clip"))
    used = used[np.argsort(day[used], kind="stable")]
    day, cells = day[used], cells[used]
    names = [*EVENTS, *sorted({*mentions["event"].unique()} - {*EVENTS})]
    event = event_numbers(mentions["event"], names).to_numpy()[used].astype(np.intp)
    slots = day * len(names) + event
    firsts = np.searchsorted(day, np.arange(len(sample.days) + 1, dtype=day.dtype))

    def means_by_slot(slots: np.ndarray, values: np.ndarray, days: int) -> np.ndarray:
        known, size = ~np.isnan(values), days * len(names)
        sums = np.bincount(slots, np.where(known, values, 0), size)
        return divide(sums, np.bincount(slots, known, size)).reshape(days, len(names))

    def abnormal(values: Callable[[slice], np.ndarray]) -> pd.DataFrame:
        def block(days: slice) -> np.ndarray:
            grid, among = values(days), sample.buyable[days] & members[days]
            grid[~among] = np.nan
            rows = slice(firsts[days.start], firsts[days.start + len(grid)])
            own = grid.take(cells[rows] - days.start * len(sample.assets))
            means = means_by_slot(slots[rows] - days.start * len(names), own, len(grid))
            return means - row_mean(grid, among)[:, None]

        return pd.DataFrame(by_blocks(block, members.shape), columns=names)

    reactions = Reactions(mentions, sample.bars, factor.clock, sample.alignment.entry_rows())
    reaction = means_by_slot(slots, reactions.reaction().returns[used], len(sample.days))
    test = partial(estimates, name="mean", step=sample.step)
    # As with volume, reactions are many times larger than later returns, and show sooner.
    before = {
        "reaction": test(
            pd.DataFrame(reaction, columns=names), overlap=1, least_days=LEAST_VOLUME_DAYS
        )
    }
    returns = {
        label: test(abnormal(partial(sample.returns, period)), overlap=days_in(label))
        for label, period in sample.periods_by_label.items()
    }
    volume = abnormal(_coming_volume(sample))
    after = {"volume": test(volume, overlap=VOLUME_OVERLAP, least_days=LEAST_VOLUME_DAYS)}

    counts = np.bincount(event, minlength=len(names))
    in_spikes = np.bincount(event[spikes.take(cells)], minlength=len(names))
    columns = {
        "mentions": counts,
        "share": divide(counts, counts.sum()),
        "spike_share": divide(in_spikes, in_spikes.sum()),
        "days": returns[sample.labels[0]]["days"],
    }
    doubts: dict[str, pd.Series] = {}
    # The returns of all events and periods are one search for an effect, and are corrected as one.
    for family in (before, returns, after):
        corrected = holm(pd.concat(family)["p_value"])
        for name, found in family.items():
            columns[name] = found["mean"]
            doubts |= {f"{name}_{end}": found[end] for end in ("low", "high")}
            doubts[f"{name}_p"] = corrected[name]
    table = pd.DataFrame(columns | doubts, pd.Index(names, name="event"))
    return table[counts > 0].sort_values("mentions", ascending=False, kind="stable")


def _coming_volume(sample: Sample) -> Callable[[slice], np.ndarray]:
    """Abnormal volume on the day of the first open after the cutoff."""
    logs, usual, rows = sample.log_volume, sample.usual_volume, sample.rows_of_first("open")
    if sample.bars.step > 1:  # Weekly or rarer bars have no day's volume.
        rows = np.full_like(rows, -1)
    return lambda days: take_rows(logs, rows[days]) - take_rows(usual, rows[days])


def price_moves(sample: Sample, ic: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """`TearSheet.price_moves`, given the factor's daily `ic` and its `by_event`."""
    if "price_move" not in events.index:
        return pd.DataFrame()
    past = sample.ranked_last_return
    rankings = {"all": sample.ranked, "without price_move": _without_price_moves(sample)}
    tables = {}
    for name, ranked in rankings.items():
        if ranked is None:
            continue
        # A new listing has no past return, so the factor too is ranked anew without it.
        with_past = correlations(ranked.within(past.known), [past])
        later = ic if name == "all" else rank_ic(sample, ranked)
        before = estimates(pd.DataFrame(with_past, columns=["last day"]), "ic", 1, step=sample.step)
        after = estimates(later, "ic", step=sample.step)
        tables[name] = pd.concat(
            [t.assign(p_corrected=holm(t["p_value"])) for t in (before, after)]
        )
    return pd.concat(tables, names=["mentions", "target"])


def _without_price_moves(sample: Sample) -> Ranked | None:
    if sample.factor.settings is None:  # Its steps could take as long again as the whole page.
        return None
    try:
        rest = sample.factor.select(exclude=["price_move"])
    except InputError:  # It has no other mentions.
        return None
    return Ranked.of_grid(sample.grid(rest.values), sample.kept)
