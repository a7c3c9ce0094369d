"""What `everything` times: commands, and expressions over `inputs.Inputs`."""

from typing import NamedTuple


class Case(NamedTuple):
    code: str
    against: str = ""  # what to call the baseline
    baseline: str = ""
    languages: tuple[str, ...] = ("Chinese", "English")
    sizes: tuple[str, ...] = ()  # by default all that apply


def once(*arguments, **options):
    """A case in which the language plays no part, or which exists for A-shares alone."""
    return Case(*arguments, **options, languages=("Chinese",))


PANDAS = "`import pandas`", 'python -c "import pandas"'
FLOOR = "the three imports", 'python -c "import pandas, pyarrow.parquet, exchange_calendars"'
POLARS = "polars", "by_polars(polars_news, names)"
# The small Chinese input has too few mentions to learn from, or to study.
ENGLISH = ("English",)
SMALL, ENDS = ("small",), ("small", "large")
NEWS, SAVED = "news.parquet --stocks stocks.csv", "--factor factor.parquet"
TOP = "--smooth 5 --strategy top --top 10"
ACCOUNT = "--prices prices.parquet --holdings holdings.csv --cash 200000 --as-of DATE"
DAYS = "--start 20240304 --end 20240308"

CASES = {
    "start-up": [
        once('python -c "import wordfactor"', *PANDAS, sizes=SMALL),
        once("wordfactor --help", *PANDAS, sizes=SMALL),
        Case(f"wordfactor factor {NEWS} --out OUT.parquet", *FLOOR, sizes=SMALL),
    ],
    "reading": [
        Case("read_news('news.parquet')", "pandas", "pd.read_parquet('news.parquet')"),
        Case("read_news('news.csv')", "pandas", "pd.read_csv('news.csv', parse_dates=['time'])"),
        Case("read_stocks('stocks.csv')", "pandas", "pd.read_csv('stocks.csv')"),
        once("read_prices('prices.parquet')", "pandas", "pd.read_parquet('prices.parquet')"),
        once("read_holdings('holdings.csv')", "pandas", "pd.read_csv('holdings.csv')"),
        once("simulate(len(stocks), 500)"),
    ],
    "fetching": [
        once("fetch_news(out(), **tushare)"),
        once("fetch_prices(out(), **tushare)"),
        once("fetch_stocks(out(), **tushare)"),
        once("fetch_members(out(), **tushare)"),
    ],
    "factor": [
        Case("news_factor(news, stocks).ranks", *POLARS),
        Case("news_factor(news, stocks, count='stories', signed=True).ranks"),
        Case("find_mentions(news, stocks)"),
        Case("find_hits(news, stocks)"),
        once("load_factor('factor.parquet').values"),
        once("factor.save(out('.parquet'))"),
        once("factor.rescore(window=60, method='surprise').ranks"),
        once("factor.within(members).ranks"),
        once("factor.to_series(), factor.to_frame()"),
        once("factor.latest(date)"),
        Case("factor.explain(asset, date), factor.keywords(asset, date)"),
        Case("factor.headlines(pairs['date'], pairs['asset'])"),
        Case("factor.best_mentions(pairs['date'], pairs['asset'])"),
        once("factor.health"),
        once("factor.select(exclude=['price_move'], max_assets=3).ranks"),
        once("factor.select(contains='股', where='hits > 0').ranks"),
        Case(
            "factor.update(last_day).ranks",
            "a rebuild",
            "news_factor([news, last_day], stocks).ranks",
        ),
        Case("factor.passages(news, hide_names=True)"),
        once("factor.with_mentions(scores).ranks"),
        once("factor.plot(asset, prices)"),
        Case("factor.learn_tone(prices).values", languages=ENGLISH),
    ],
    "transforms": [
        once("as_factor(values).ranks", "pandas", "values.rank(axis=1, pct=True)"),
        once("factor.between('2023-03-01', '2025-01-01').values"),
        once("factor.smooth(halflife=5).values", "pandas", "values.ewm(halflife=5).mean()"),
        once("factor.neutralize(size=closes, industry=True).values"),
        once("combine({'news': factor, 'price': closes}).values"),
        once("(-factor).apply(lambda table: table.rolling(5).mean()).values"),
    ],
    "themes": [
        once("find_themes(news, stocks).hot()"),
        Case("find_themes(news, stocks, terms=[query]).heat(query)"),
        once("themes.factor().values"),
        once("factor.spread(over=themes).values"),
        Case("factor.peers()"),
        once("factor.spread().values"),
    ],
    "research": [
        Case("tear_sheet(factor, prices).summary", "alphalens", "alphalens_statistics(*dense)"),
        Case("tear_sheet(factor, prices).save(out('.html'))"),
        once("tear_sheet(factor, prices).by_event"),
        Case(
            "study({n: factor.rescore(window=n) for n in (5, 10, 20)}, prices).summary",
            languages=ENGLISH,
        ),
        Case("to_alphalens(factor, prices)", "alphalens", "alphalens_clean(*dense)"),
        Case(
            "backtest(factor, prices, threshold=2).stats",
            "Backtrader",
            "plain_backtest(values, prices, 2)",
        ),
        once("backtest(factor, prices, strategy='top', top=10, rebalance='W').stats"),
        once("backtest(factor, prices, strategy='avoid', threshold=2).stats"),
        once("backtest(weights, prices, strategy='weights').stats"),
    ],
    "morning": [
        once("load_config('stored.toml').factor().ranks"),
        once("orders(factor, prices, 'holdings.csv', cash=200_000, as_of=date)"),
        once("brief(factor, prices, holdings='holdings.csv', as_of=date).save(out('.html'))"),
    ],
    "topics": [
        Case("Tfidf().fit_transform(texts)", "scikit-learn", "vectorizer.fit_transform(texts)"),
        Case("keywords(texts)"),
        Case("similar(texts, query)"),
        Case("similarity(texts, query)"),
        Case("trending(month)", "scikit-learn", "textbook_trending(month, '2023-01-31')"),
        Case("term_history(month, query)"),
        Case("asset_keywords(news, stocks, asset, date)"),
        Case("term_graph(news, date, min_count=1)"),
    ],
    "sentiment": [
        Case("tone(headlines)", "SVM", "fitted_svm.predict(headlines)"),
        Case("SentimentClassifier().fit(*labelled)", "SVM", "svm.fit(*labelled)"),
        Case("classifier.predict(headlines)", "SVM", "fitted_svm.predict(headlines)"),
    ],
    "shapes": [
        Case("news_factor(long_news, stocks).ranks"),
        Case("keywords(long_news['text'])"),
        Case("tone(long_news['text'])"),
        Case("news_factor(news, stocks.head(1)).ranks"),
        Case("news_factor(news, names_20000).ranks", sizes=ENDS),
        Case("trending(news, date, stocks=names_20000)", sizes=SMALL),
        Case("news_factor('tiny_files', stocks).ranks"),
        Case("trending('tiny_files')"),
        Case("news_factor(object_news, stocks).ranks"),
    ],
    "commands": [
        once("wordfactor demo --out OUT", sizes=SMALL),
        Case("wordfactor factor news.csv --stocks stocks.csv --out OUT.parquet"),
        once(
            f"wordfactor init {NEWS} --prices prices.parquet --tz Asia/Shanghai --config OUT.toml"
        ),
        once("wordfactor factor --config stored.toml"),
        once(f"wordfactor themes {NEWS} --out OUT.html"),
        Case(
            f"wordfactor study {SAVED} --prices prices.parquet --windows 5,10,20 --out OUT.html",
            languages=ENGLISH,
        ),
        Case(f"wordfactor signal {SAVED} --as-of DATE"),
        Case(f"wordfactor explain {NEWS} --asset ASSET --date DATE"),
        Case(f"wordfactor tearsheet {SAVED} --prices prices.parquet --out OUT.html"),
        Case(f"wordfactor backtest {SAVED} --prices prices.parquet --threshold 2 --out OUT.html"),
        once(f"wordfactor backtest {SAVED} --prices prices.parquet {TOP} --out OUT.html"),
        once(f"wordfactor orders {SAVED} {ACCOUNT}"),
        once(f"wordfactor brief {NEWS} {ACCOUNT} --lang zh --out OUT.html"),
        Case("wordfactor keywords news.parquet --format csv"),
        Case("wordfactor similar news.parquet --query QUERY"),
        Case("wordfactor trends news.parquet --date DATE"),
        Case("wordfactor graph news.parquet --date DATE --min-count 1 --out OUT.html"),
        Case("wordfactor sentiment train labelled.csv --out OUT.npz"),
        Case("wordfactor sentiment evaluate labelled.csv"),
        Case("wordfactor sentiment score news.parquet --out OUT.parquet"),
        *(
            once(f"wordfactor fetch {table} {DAYS} --out OUT")
            for table in ("news", "prices", "stocks", "members")
        ),
    ],
}
