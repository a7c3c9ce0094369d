"""The adapter between Backtrader and the account. Nothing else imports Backtrader.

internals    Backtrader's private parts, which nothing else touches
feeds        prices and a factor as bars, and the asset of any feed
indicator    the factor on a feed of the user's own
traded_feed  a feed's bars as the account's quotes
order_flow   when an order meets a bar, and what its strategy is told
broker       the account as a broker
"""
