"""Articles, and what their downloads covered."""
