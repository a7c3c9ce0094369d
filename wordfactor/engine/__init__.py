"""The word-count engine: text in, counts out."""
