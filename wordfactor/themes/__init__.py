"""Market themes in the news: how hot each is, and which assets belong to it."""

from wordfactor.themes.themes import Themes, find_themes

__all__ = ["Themes", "find_themes"]
