"""The term graph: its tables and its page."""
