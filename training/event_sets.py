"""Public sets of events that people labelled, with their classes put into our events.

Each is a table of `text`, `name` (empty where the set names no company), `events` (all that are
right, the leading one first) and `part`. docs/reference/models.md credits the sources.
"""

import polars as pl

from training.data import data_path, part_of

_FEWFC = {
    "股份股权转让": "deal", "收购": "deal", "投资": "product", "质押": "pledge",
    "减持": "insider_sell", "判决": "legal", "起诉": "legal", "担保": "financing",
    "中标": "contract", "签署合同": "contract",
}  # fmt: skip
# FewFC's transfers and investments each span several of our events. Its trigger tells which.
_FEWFC_WIDE = ["股份股权转让", "投资"]
_FEWFC_TRIGGERS = {
    "insider_buy": "增持 举牌 加仓 新进 买入 增仓",
    "insider_sell": "减持 卖出 抛售 减仓 套现 下降",
    "buyback": "回购",
    "pledge": "拍卖",
    "deal": "收购 购买 出售 并购 受让 转让",
}
_FEWFC_COMPANIES = ["sub", "obj", "sub-org", "obj-org", "target-company"]
_CCKS = {
    "legal": "信批违规 交易违规 涉嫌非法集资 涉嫌违法 财务造假 涉嫌传销 涉嫌欺诈",
    "deal": "实控人股东变更 重组失败",
    "management": "不能履职",
    "rating": "评级调整",
    "earnings": "业绩下滑",
    "distress": "提现困难 失联跑路 歇业停业",
}
# A sentence with several events leads with the first of these, so a cause beats a price move.
# Macroeconomics, Expense and CSR/Brand are no event of ours.
_SENTIVENT = {
    "Dividend": "dividend", "Rating": "rating", "Merger/Acquisition": "deal", "Legal": "legal",
    "Financing": "financing", "Deal": "contract", "Employment": "management",
    "Profit/Loss": "earnings", "Revenue": "earnings", "FinancialReport": "earnings",
    "SalesVolume": "earnings", "Product/Service": "product", "Facility": "product",
    "Investment": "product", "SecurityValue": "price_move",
}  # fmt: skip
# The numbers of the topics that are events. Those of politics and the economy name no company.
_TWEETS = {
    0: "rating", 4: "dividend", 7: "earnings", 11: "financing", 12: "legal", 13: "deal",
    17: "management",
}  # fmt: skip


def fewfc(by_trigger=True):
    """Each company that takes part in an event. Without `by_trigger`, the class alone decides."""
    rows = _read("fewfc").with_row_index("number").explode("arguments").unnest("arguments")
    triggers = rows.filter(role="trigger").select("number", trigger="word", place="start")
    rows = rows.filter(pl.col("role").is_in(_FEWFC_COMPANIES)).join(triggers, on="number")
    event = pl.col("event").replace_strict(_FEWFC)
    if by_trigger:
        told = pl.col("trigger").replace_strict(_by_word(_FEWFC_TRIGGERS), default=event)
        event = pl.when(pl.col("event").is_in(_FEWFC_WIDE)).then(told).otherwise(event)
    rows = rows.with_columns(events=event).sort("place", "number", "start")
    is_test = pl.col("split").str.starts_with("test").any().over("text")
    rows = rows.with_columns(name="word", part=_part("text", is_test))
    by_company = rows.group_by("text", "name", "part", maintain_order=True)
    return by_company.agg(pl.col("events").unique(maintain_order=True))


def ccks():
    """The company that each text is labelled for. A text often runs several headlines together."""
    event = pl.col("event").replace_strict(_by_word(_CCKS), default=None)
    rows = _read("ccks2019").select("text", name="subject", events=event, part=_part("text"))
    by_company = rows.drop_nulls().group_by("text", "name", "part", maintain_order=True)
    return by_company.agg(pl.col("events").unique(maintain_order=True))


def sentivent():
    """Sentences with one of our events, and as "other" those with no event at all."""
    rows = _read("sentivent")
    events = [
        [ours for theirs, ours in _SENTIVENT.items() if theirs in found] if found else ["other"]
        for found in rows["events"].to_list()
    ]
    is_gold = pl.col("split") == "gold"
    rows = rows.with_columns(
        name=pl.lit(""), events=pl.Series(events), part=_part("document", is_gold)
    )
    rows = rows.filter(pl.col("events").list.len() > 0, is_gold | ~is_gold.any().over("text"))
    # The set has spaces round its punctuation, and news does not.
    text = pl.col("text").str.replace_all(r" ([,.;:%)?!]|'s\b|n't\b)", "$1")
    return rows.select(text.str.replace_all(r"([$(]) ", "$1"), "name", "part", "events")


def tweets():
    """News tweets whose topic is one of our events."""
    rows = _read("twitter_topic").filter(pl.col("label").is_in(list(_TWEETS)))
    text = pl.col("text").str.replace_all(r"https?://\S+|[$#][A-Za-z.]+", "").str.strip_chars(" -")
    return rows.with_columns(text).select(
        "text",
        name=pl.lit(""),
        part=_part("text", (pl.col("split") == "valid").any().over("text")),
        events=pl.concat_list(pl.col("label").replace_strict(_TWEETS)),
    )


def _read(name):
    return pl.read_parquet(data_path("events", f"{name}.parquet"))


def _by_word(lists):
    return {word: event for event, words in lists.items() for word in words.split()}


def _part(key, is_test=None):
    """By a hash of the column `key`, unless the set says for itself which rows are for testing."""
    hashed = pl.col(key).map_elements(part_of, pl.String)
    if is_test is None:
        return hashed
    return pl.when(is_test).then(pl.lit("test")).otherwise(hashed.replace("test", "train"))
