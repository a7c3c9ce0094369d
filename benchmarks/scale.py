"""`wordfactor factor` on a folder of one million articles, and of ten million.

python -m benchmarks.scale
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import print_table, timed
from benchmarks.corpus import many_articles, stock_list

# The peak is read by a fresh parent, because a child's starts from that of this large process.
MEASURED = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder, stocks, out = (Path(scratch, name) for name in ("news", "stocks.csv", "f.parquet"))
        folder.mkdir()
        stock_list().to_csv(stocks, index=False)
        command = [sys.executable, "-m", "wordfactor", "factor", folder, "--stocks", stocks]
        command = [sys.executable, "-c", MEASURED, *command, "--out", out]
        for millions in range(1, 11):
            news = many_articles(
                1_000_000, start=f"{2015 + millions}-01-01", days=365, seed=millions
            )
            for day, articles in news.groupby(news["time"].dt.to_period("W")):
                articles.to_parquet(folder / f"{millions}-{day.start_time:%Y%m%d}.parquet")
            if millions in (1, 10):
                seconds, printed = timed(lambda: subprocess.check_output(command), 1)
                rows.append(
                    (
                        f"{millions},000,000",
                        f"{seconds:.1f}",
                        f"{int(printed.split()[-1]) / 1e6:.2f}",
                    )
                )
    print_table(["Articles", "Seconds", "Peak GB"], rows)


if __name__ == "__main__":
    main()
