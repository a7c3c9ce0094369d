"""Files, tushare, Yahoo and the simulated market, all as the same three tables."""
