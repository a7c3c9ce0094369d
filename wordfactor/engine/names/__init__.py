"""Finding the companies that articles name.

Once for a stock list, `spellings` lists the ways to write each asset and `index` numbers them.
Then `matcher` takes each batch of articles through these steps:

1. It lays the articles end to end, in a `TextBuffer`.
2. `scan` finds every spelling, and every code or market marker in `shapes`.
3. `index` says whose each spelling was on the article's day. The result is `hits`.
4. Hits that lie inside others are rejected.
5. The judges of `chinese` and `english` reject everyday words, other companies, sources and
   advisers.
"""
