"""What can be done to a factor. A step is plain data, so that it can be saved and taken again."""
