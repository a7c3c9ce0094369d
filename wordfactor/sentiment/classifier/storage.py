"""Model files: a zip of plain arrays and JSON, so that loading one runs none of its contents.

The array `header` is JSON with the format, the settings and the classes. Every other array is
named "part/name". A change to the features, the hashes or the rules for cues needs a new format,
and a step in `read_model` under which older files score as they did.
"""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from wordfactor.errors import InputError
from wordfactor.files import PathLike, replacing

Arrays = dict[str, np.ndarray]
Parts = dict[str, Arrays]

FORMAT = 2
_MOST_BYTES = 2 << 30


def write_model(path: PathLike, header: dict[str, Any], parts: Parts) -> None:
    """Write `header`, which must suit JSON, and the arrays of `parts` in the current format."""
    arrays = {f"{part}/{name}": array for part in parts for name, array in parts[part].items()}
    text = json.dumps({"format": FORMAT, **header}, default=lambda number: number.item())
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, header=np.array(text), allow_pickle=False, **arrays)


def read_model(path: PathLike) -> tuple[dict[str, Any], Parts]:
    """The header and parts of a file of any format up to the current one, brought up to date."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no model at {path}. `wordfactor sentiment train` makes one.")
    try:
        with zipfile.ZipFile(file) as zipped:
            if sum(member.file_size for member in zipped.infolist()) > _MOST_BYTES:
                raise ValueError("it unpacks to over 2 GB")
        with np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").item())
        version = header["format"]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise not_a_model(path, error) from error
    if version not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} is a model of format {version}, and this wordfactor reads formats up to "
            f"{FORMAT}. Upgrade wordfactor."
        )
    if version == 1:  # It held no cues or stop words, and learnt with those of version 0.1.0.
        with np.load(Path(__file__).with_name("format1_word_lists.npz")) as lists:
            arrays |= {f"features/{name}": array for name, array in lists.items()}
    parts: Parts = {}
    for key, array in arrays.items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = array
    return header, parts


def not_a_model(path: PathLike, cause: Exception) -> InputError:
    """The error for a file that `cause` shows to be no model."""
    return InputError(f"{path} is not a sentiment model, or is damaged ({cause}). Train it again.")
