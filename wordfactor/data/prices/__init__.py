"""Prices: reading and adjusting them, and laying them out as bars."""
