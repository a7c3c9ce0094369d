"""A simulated feed of three wires, damaged in each way that real ones are."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor.cli import main
from wordfactor.errors import StaleNewsError

WINDOW, HOUR, DAY = 15, pd.Timedelta(hours=1), pd.Timedelta(days=1)
DAYS = pd.bdate_range("2023-10-09", "2024-02-08").drop("2024-01-01")
# Codes stand in for names, which makes each factor quick to build.
MANY_STOCKS = pd.DataFrame({"asset": [f"600{n:03}.SH" for n in range(900)], "name": "云岭精工"})
STOCKS = MANY_STOCKS[:150]


def wire(source, rates, general, seed):
    """Articles at random times, with a daily rate for each asset and for general news."""
    rng = np.random.default_rng(seed)
    span = (DAYS[-1] - DAYS[0]).days + 1
    codes = [*MANY_STOCKS["asset"][: len(rates)], ""]
    tags = np.repeat(codes, rng.poisson(np.append(rates, general) * span))
    times = DAYS[0] + pd.to_timedelta(rng.integers(0, span * 43_200, len(tags)) * 2 + 1, "s")
    text = [f"{source} {number}" for number in range(len(tags))]
    return pd.DataFrame({"time": times, "text": text, "source": source, "codes": tags})


def wires(seed=0, stocks=STOCKS):
    """Each wire favours its own third of the assets. No asset ever has a true spike."""
    favoured = np.arange(len(stocks)) % 3
    return pd.concat(
        [
            wire(source, np.where(favoured == n, 1.2, 0.1), general, 3 * seed + n)
            for n, (source, general) in enumerate({"a": 20, "b": 60, "c": 200}.items())
        ],
        ignore_index=True,
    )


def build(news, stocks=STOCKS, **options):
    return wf.news_factor(news, stocks, tags="codes", **{"window": WINDOW} | options)


def without(news, start, end, sources="abc"):
    return news[~(news["time"].between(start, end) & news["source"].isin(list(sources)))]


def with_strays(news, *times):
    strays = {"time": pd.to_datetime(list(times)), "source": "a", "codes": "600000.SH"}
    return pd.concat([news, pd.DataFrame(strays).assign(text="stray")], ignore_index=True)


def spike_rate(factor):
    values = factor.to_series()
    return (values >= 2).mean()


@pytest.fixture(scope="module")
def feed():
    return wires()


@pytest.fixture(scope="module")
def healthy(feed):
    return build(feed)


def test_a_healthy_feed_has_no_faults_and_the_plain_baseline(feed, healthy):
    assert (healthy.health == 1).all(axis=None)
    assert healthy.faults.empty and healthy.outages.empty and not healthy.strays
    counts = healthy.counts
    others = counts.rsub(healthy.flow.sum(axis=1), axis=0)
    scale = (others + 10) / (others.rolling(WINDOW).mean().shift() + 10)
    assert_frame_equal(healthy.baseline, counts.rolling(WINDOW).mean().shift() * scale)
    assert (healthy.latest(DAYS[40])["missing"] == "").all()


@pytest.mark.parametrize(
    "times",
    [
        ["2022-01-06 10:00"],
        ["2023-08-07 10:00"],
        ["2024-02-20 10:00"],
        ["1970-01-01 08:00", "2021-05-05 09:00", "2023-08-01 12:00", "2099-01-01 09:00"],
        ["2024-02-19 12:00", "2024-02-21 12:00", "2024-06-03 12:00"],
        [*pd.date_range("1970-01-01 08:00", periods=500, freq="s")],
        [*pd.date_range("2024-12-08 08:00", periods=500, freq="min")],
        [*pd.date_range("2024-02-21 08:00", periods=15, freq="min")],
    ],
)
def test_strays_change_nothing(feed, healthy, times):
    factor = build(with_strays(feed, *times))
    for table in ("values", "counts", "flow", "health", "mentions"):
        assert_frame_equal(getattr(factor, table), getattr(healthy, table), check_exact=True)
    assert (factor.provisional, factor.strays) == (healthy.provisional, len(times))


@pytest.mark.parametrize("stray", ["2023-12-06 10:00", "2023-12-11 10:00", "2024-03-01 10:00"])
def test_a_stray_makes_no_day_final(feed, stray):
    factor = build(with_strays(feed[feed["time"] < "2023-12-05 16:00"], stray))
    assert not factor.latest("2023-12-06 09:00")["final"].any()
    with pytest.raises(StaleNewsError, match="ends at 2023-12-05"):
        factor.latest("2023-12-07 09:00")


def test_a_collector_that_died_yesterday_is_named_or_refused(feed, tmp_path):
    known = feed[feed["time"] < "2023-12-05 21:10"]
    build(known).save(tmp_path / "factor.parquet")
    factor = wf.load_factor(tmp_path / "factor.parquet").smooth(2)
    assert factor.last_article.tz_localize(None) == known["time"].max()
    assert (factor.latest("2023-12-05 22:00")["missing"] == "").all()
    half = r"The news ends at 2023-12-05 2.:.., and lacks (4[5-9]|5[0-5])%"
    assert factor.latest("2023-12-06 09:16")["missing"].str.match(half).all()
    with pytest.raises(StaleNewsError, match="ends at 2023-12-05 10"):
        build(feed[feed["time"] < "2023-12-05 11:00"]).latest("2023-12-06 09:16")


def test_news_that_resumes_after_a_silence_makes_its_days_final(feed):
    before, after = feed[feed["time"] < "2023-12-05 16:00"], feed[feed["time"] > "2023-12-07 10:00"]
    few, more = (build(pd.concat([before, after.nsmallest(n, "time")])) for n in (20, 21))
    assert (few.provisional, few.strays) == (pd.Timestamp("2023-12-06"), 20)
    assert (more.provisional, more.strays) == (pd.Timestamp("2023-12-08"), 0)


def test_sparse_articles_keep_their_values_when_a_busy_feed_follows(feed):
    times = pd.date_range(end=DAYS[0] - 30 * DAY + 10 * HOUR, periods=18, freq="10D")
    sparse = with_strays(feed[:0], *times)
    early, full = build(sparse), build(pd.concat([sparse, feed]))
    values = early.final(early.values)
    assert len(values.dropna()) > 90 and not full.strays
    assert_frame_equal(values, full.values.loc[values.index], check_exact=True)


@pytest.mark.parametrize("step", [100, 1000])
def test_strays_change_nothing_in_a_thin_feed(feed, step):
    thin = feed[::step].drop(columns="source")
    factor = build(with_strays(thin, "2021-01-06 10:00", "2026-01-06 10:00").drop(columns="source"))
    assert_frame_equal(factor.values, build(thin).values)


@pytest.mark.parametrize("hours", [3, 20, 30, 80])
def test_a_stray_gives_no_window_to_news_that_has_just_begun(feed, hours):
    begun = feed[feed["time"] < DAYS[0] + hours * HOUR]
    with pytest.raises(wf.InputError, match="Too little news"):
        build(with_strays(begun, "2023-01-06 10:00"))


def test_strays_change_no_backtest_and_no_trend(market, factor):
    times = market.news["time"]
    strays = market.news.iloc[[0, -1]].assign(
        time=[times.min() - 400 * DAY, times.max() + 99 * DAY]
    )
    early = market.news[times < times.min() + 60 * DAY]
    results = [
        wf.backtest(wf.news_factor(news, market.stocks), market.prices)
        for news in (early, pd.concat([early, strays]))
    ]
    assert results[0].stats.equals(results[1].stats)
    week = market.news[times < times.min() + 8 * DAY]
    trends = [wf.term_history(news, "逆回购") for news in (week, pd.concat([week, strays]))]
    assert_frame_equal(*trends)
    assert_frame_equal(wf.trending(week), wf.trending(pd.concat([week, strays])))


def test_a_thin_feed_has_no_strays_and_keeps_its_values_when_it_grows(feed):
    thin = pd.concat([feed[feed["time"] < DAYS[40]][::150], feed[feed["time"] >= DAYS[40]]])
    factor = build(thin)
    assert not factor.strays
    assert factor.values.loc[DAYS[25]].notna().all()


@pytest.fixture(scope="module")
def beside_noise(feed):
    """One wire with mentions, and a far busier one that names nobody."""
    return pd.concat([feed[feed["source"] == "a"], wire("n", np.zeros(len(STOCKS)), 900, 9)])


def test_a_busy_wire_that_names_nobody_hides_no_outage(beside_noise):
    news = without(beside_noise, "2023-11-13 09:15", "2025", "a")
    factor = build(news[news["time"] < "2024-02-07 08:00"])
    assert factor.outages.equals(factor.final_days[factor.final_days > "2023-11-13"])
    for day in ("2023-11-14", factor.provisional):
        with pytest.raises(StaleNewsError, match="outage"):
            factor.latest(day)


def test_nor_does_one_without_a_name_of_its_own(beside_noise):
    factor = build(without(beside_noise, "2023-11-13 09:15", "2025", "a").assign(source=""))
    assert factor.outages.equals(factor.final_days[factor.final_days > "2023-11-13"])


def test_the_death_of_that_wire_is_no_outage(feed, beside_noise):
    factor = build(without(beside_noise, "2023-11-13 09:15", "2025", "n"))
    assert factor.outages.empty
    alone = build(feed[feed["source"] == "a"])
    assert_frame_equal(factor.values["2023-11-14":], alone.values["2023-11-14":])


def test_a_dead_source_is_no_excuse_for_a_baseline_of_nothing(beside_noise):
    """Without labels the feed is one source, which is down although its mentions go on."""
    news = without(beside_noise, "2023-11-13 09:15", "2023-11-16 09:15", "n").assign(source="")
    news = news[(news["codes"] != "") | ~news["time"].between("2023-11-13 09:15", "2023-11-16")]
    assert {"11-14", "11-15"} <= set(build(news).outages.strftime("%m-%d"))


def test_a_returning_source_starts_no_trend(feed):
    news = feed[feed["time"] < "2023-12-08"].reset_index(drop=True)
    words = np.where(news["source"] == "b", "soybeans", "copper")
    news["text"] = words + news.index.map(" {:x}".format)
    news = without(news, "2023-11", "2023-12", "b")
    history = wf.term_history(news, "soybeans", start="2023-12-05", window=30, calendar="XSHG")
    assert history["ratio"].between(0.5, 1.5).all()


def test_a_dead_source_is_left_out_of_the_baseline_and_named(feed, tmp_path):
    factor = build(without(feed, "2023-12-04 09:15", "2023-12-07 09:15", "b"))
    assert factor.faults.to_numpy().tolist() == [
        ["b", "down", pd.Timestamp("2023-12-05"), pd.Timestamp("2023-12-07"), 3, 0]
    ]
    others, dead = build(feed[feed["source"] != "b"]), slice("2023-12-05", "2023-12-07")
    assert_frame_equal(factor.values[dead], others.values[dead])
    factor.save(tmp_path / "factor.parquet")
    command = ["signal", "--factor", str(tmp_path / "factor.parquet"), "--as-of", "2023-12-06"]
    assert "The source b was down." in CliRunner().invoke(main, command).output


def test_one_wire_of_three_gives_values_against_its_own_baseline(feed):
    factor = build(without(feed, "2023-12-04 09:15", "2025", "ab"))
    assert factor.outages.empty
    alone = build(feed[feed["source"] == "c"])
    assert_frame_equal(factor.values["2023-12-05":], alone.values["2023-12-05":])
    missing = factor.latest("2023-12-06")["missing"]
    assert (missing == "The source a was down. The source b was down.").all()


def test_a_minor_wire_is_the_feed_only_after_fifteen_days_alone():
    """Wire b has 30 of 480 mentions a day."""
    news = pd.concat([wire("a", np.full(150, 3), 0, 1), wire("b", np.full(150, 0.2), 0, 2)])
    factor = build(without(news, "2023-12-04 09:15", "2025", "a"))
    assert factor.outages.tolist() == DAYS[DAYS > "2023-12-04"][:15].tolist()


def test_a_selection_of_a_dead_source_is_stale(feed):
    news = without(feed[feed["time"] < "2023-12-12 09:00"], "2023-12-04 09:15", "2025", "b")
    factor = build(news)
    dead = factor.select(sources=["b"])
    assert dead.outages.strftime("%d").tolist() == ["05", "06", "07", "08", "11"]
    for day in ("2023-12-06", "2023-12-12 09:01"):
        with pytest.raises(StaleNewsError, match="The source b was down"):
            dead.latest(day)
    assert factor.outages.empty and factor.select(sources=["a", "b"]).outages.empty
    assert len(factor.select(sources=["a"]).latest("2023-12-12 09:01")) == len(STOCKS)


def test_a_usual_weekend_is_no_outage_but_a_dead_weekday_is():
    news = wire("a", np.full(150, 0.5), 20, 3)
    is_kept = (news["time"].dt.day_of_week < 5) | (news.index % 20 == 0)
    news = without(news[is_kept], "2023-12-05 23:45", "2023-12-06 23:45")
    assert build(news, calendar="24/7").outages.tolist() == [pd.Timestamp("2023-12-07")]


def test_missing_hours_are_measured_and_named(feed):
    factor = build(without(feed, "2023-12-05 12:15", "2023-12-05 18:15", "c"))
    assert factor.health.loc["2023-12-06"].tolist() == pytest.approx([1, 1, 0.75], abs=0.04)
    assert (factor.health.drop("2023-12-06") == 1).all(axis=None)
    assert factor.latest("2023-12-06")["missing"].str.match(r"The source c missed 2\d%").all()
    most = build(without(feed, "2023-12-05 10:15", "2023-12-06 05:15"))
    assert most.outages.tolist() == [pd.Timestamp("2023-12-06")]


@pytest.mark.parametrize("calendar", ["XSHG", "24/7"])
def test_nights_weekends_and_bare_dates_are_no_faults(feed, calendar):
    time = feed["time"].dt
    office = feed[time.hour.between(8, 18) & time.normalize().isin(DAYS) | (feed["source"] == "a")]
    office = office.assign(time=office["time"].mask(office["source"] == "b", time.normalize()))
    assert build(office[office["time"] < "2023-12-30"], calendar=calendar).faults.empty


def test_a_weekly_column_is_not_missed_on_the_eve_of_a_holiday(feed):
    news = feed.assign(time=feed["time"] - 31 * 7 * DAY)  # from March to July 2023
    news = news[(news["source"] != "c") | (news["time"].dt.day_of_week == 4)]
    is_holiday = news["time"].dt.normalize() == "2023-06-23"  # a Friday
    faults = build(news[~is_holiday | (news["source"] != "c")]).faults
    assert faults[faults["start"] > "2023-04-01"].empty


def test_a_new_source_makes_no_spikes_and_hides_none(feed):
    news = without(feed, "2020", "2023-12-04 09:15", "b")
    burst = news[news["source"] == "a"][:20].assign(time=pd.Timestamp("2023-12-06 08:00"))
    news = pd.concat([news, burst.assign(codes="600002.SH")])
    factor, others = build(news), build(news[news["source"] != "b"])
    assert factor.faults[["source", "kind", "end"]].to_numpy().tolist() == [
        ["b", "not started", pd.Timestamp("2023-12-04")]
    ]
    assert_frame_equal(factor.values[:"2023-12-11"], others.values[:"2023-12-11"])
    assert factor.values.at["2023-12-06", "600002.SH"] > 5


def test_a_burst_from_many_unheard_authors_is_a_spike(feed):
    burst = feed[:60].assign(time=pd.Timestamp("2023-12-06 08:00"), codes="600002.SH")
    factor = build(pd.concat([feed, burst.assign(source=burst["text"])]))
    assert factor.faults.empty and factor.values.at["2023-12-06", "600002.SH"] > 10


def test_a_source_that_starts_just_before_a_cutoff_is_new_too(feed):
    start = feed[(feed["source"] == "b") & (feed["time"] < "2023-12-04 09:15")]["time"].nlargest(7)
    news = without(feed, "2020", start.iloc[-1], "b")
    factor, others = build(news), build(news[news["source"] != "b"])
    assert factor.flow.at["2023-12-04", "b"] == 6
    assert_frame_equal(factor.values[:"2023-12-08"], others.values[:"2023-12-08"])


def test_a_renamed_source_is_no_outage(feed, healthy):
    factor = build(feed.assign(source=np.where(feed["time"] < "2023-12-04 09:15", "old", "new")))
    assert factor.outages.empty
    assert_frame_equal(factor.values[:"2023-12-11"], healthy.values[:"2023-12-11"])


def test_a_source_that_ends_an_outage_has_no_values_until_it_has_a_history(feed):
    news = without(feed[feed["source"] != "c"], "2023-11-20 09:15", "2025", "a")
    values = build(without(news, "2020", "2023-12-04 09:15", "b")).values["2023-11-21":]
    assert values.first_valid_index() == pd.Timestamp("2023-12-12")


def download(folder, name, articles, covered):
    """A file with the note that `fetch_news` leaves."""
    spans = [
        [key, *(int(pd.Timestamp(end, tz="Asia/Shanghai").timestamp()) for end in ends)]
        for key, *ends in covered
    ]
    table = pa.Table.from_pandas(articles, preserve_index=False)
    note = {"wordfactor": json.dumps({"covered": spans})}
    pq.write_table(table.replace_schema_metadata(note), folder / f"{name}-2024-02-08.parquet")


def test_an_asset_has_no_value_until_its_window_is_covered(feed, tmp_path):
    """Yahoo gives 200 items of each asset, which is five days of one that has 40 a day."""
    busy = wire("a", np.eye(len(STOCKS))[0] * 40, 0, 5)
    rest = feed[(feed["source"] == "a") & (feed["codes"] > "600000.SH")]
    news = pd.concat([rest, busy[busy["time"] > "2024-01-03 12:00"]])
    covered = [(asset, "2023-10-09", "2024-02-09") for asset in STOCKS["asset"][1:]]
    download(tmp_path, "yahoo", news, [("600000.SH", "2024-01-03 12:00", "2024-02-09"), *covered])
    factor = build(tmp_path)
    values = factor.values["600000.SH"].dropna()
    assert values.index[0] == DAYS[DAYS >= "2024-01-05"][WINDOW]
    assert values.max() < 1.6
    days = slice("2024-01-05", "2024-01-24")  # Its articles are no rise in the others' flow.
    assert_frame_equal(factor.values[days].iloc[:, 1:], build(rest).values[days].iloc[:, 1:])


def test_days_that_a_download_never_reached_are_no_zeros(feed, tmp_path):
    thin = without(feed[feed["source"] == "a"][::10], "2023-12-04 09:15", "2023-12-06 09:15")
    covered = [("a", "2023-10-09", "2023-12-04 09:15"), ("a", "2023-12-06 09:15", "2024-02-09")]
    download(tmp_path, "a", thin, covered)
    assert build(thin).outages.empty
    assert build(tmp_path).outages.strftime("%m-%d").tolist() == ["12-05", "12-06"]
    terms = wf.term_history(tmp_path, "copper", start="2023-12-01", calendar="XSHG").set_index(
        "date"
    )
    assert terms.index[terms["baseline"].isna()].strftime("%m-%d").tolist() == ["12-05", "12-06"]


def test_a_download_withdraws_nothing_from_the_news_before_it(feed, tmp_path):
    thin = feed[feed["source"] == "a"][::400]
    old, new = thin[thin["time"] < "2024-01-08"], thin[thin["time"] > "2024-01-15"]
    download(tmp_path, "a", new, [("a", "2024-01-15", "2024-02-09")])
    download(tmp_path, "yahoo", new[:1], [("600000.SH", "2024-01-15", "2024-02-09")])
    early = build(old)
    values = early.final(early.values)
    assert_frame_equal(values, build([old, tmp_path]).values.loc[values.index])


def damage(news, seed):
    """Strays, a source that starts, one that stops for good or for a while, and missing hours."""
    rng = np.random.default_rng(seed)
    late, dying = rng.permutation(list("abc"))[:2]

    def moment():
        return DAYS[rng.integers(5, len(DAYS) - 5)] + rng.integers(24) * HOUR

    news = without(news, "2020", moment(), late)
    stop = moment()
    news = without(news, stop, stop + rng.choice([3, 10, 40, 400]) * DAY, dying)
    for _ in range(6):
        start = moment()
        news = without(news, start, start + rng.integers(3, 30) * HOUR, rng.choice(["a", "abc"]))
    offsets = rng.integers(2, 500, 2) * DAY
    return with_strays(news, DAYS[0] - offsets[0], DAYS[-1] + offsets[1])


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_damage_adds_under_a_quarter_to_the_rate_of_false_spikes(feed, healthy, seed):
    factor = build(damage(feed, seed))
    assert factor.values.notna().all(axis=1).sum() > 30
    assert spike_rate(factor) < 1.25 * spike_rate(healthy)


def test_nor_at_the_default_threshold():
    """A false value of 3 is so rare that it takes several large feeds to measure the rate."""
    feeds = [wires(seed, MANY_STOCKS) for seed in range(5)]
    whole = [build(news, MANY_STOCKS) for news in feeds]
    damaged = [build(damage(news, seed), MANY_STOCKS) for seed, news in enumerate(feeds)]
    for window in (WINDOW, 30):
        usual, found = (
            np.concatenate([factor.rescore(window=window).to_series() for factor in factors]) >= 3
            for factors in (whole, damaged)
        )
        assert usual.sum() > 300 and len(found) > 0.9 * len(usual)
        assert found.mean() < 1.25 * usual.mean()


@settings(max_examples=15)
@given(
    st.integers(0, 10**6),
    st.floats(0.4, 1),
    st.sampled_from(["open", "close", "11:20"]),
    st.sampled_from(["articles", "relevance"]),
)
def test_later_news_changes_no_earlier_judgement(feed, seed, share, cutoff, count):
    news = damage(feed, seed).assign(**{} if seed % 2 else {"source": ""})
    known = news[news["time"] < DAYS[0] + share * (DAYS[-1] - DAYS[0])]
    early, full = (build(part, cutoff=cutoff, count=count, window=8) for part in (known, news))
    for grid in ("baseline", "values", "health"):
        ours = early.final(getattr(early, grid))
        theirs = getattr(full, grid).loc[ours.index, ours.columns]
        assert_frame_equal(ours, theirs, check_exact=True)
    assert early.outages.equals(full.outages[full.outages < early.provisional])
