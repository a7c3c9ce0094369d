"""The config: inputs and settings that are said once, in a file, in flags or in Python.

`settings` declares them, `file` reads and checks them, `config` runs them, and `store` caches the
pass over the news. Nothing heavy is imported until a config is read or run.
"""

from wordfactor.config.config import FILE_NAME, Config, load_config

__all__ = ["FILE_NAME", "Config", "load_config"]
