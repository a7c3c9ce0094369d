"""Looking up many 64-bit keys at once, from any thread."""

import numpy as np
import pandas as pd

# 2**64 over the golden ratio. Saved factors and models hold hashes that were made with it.
MULTIPLIER = 0x9E3779B97F4A7C15

_SPARE_BITS = 4  # With 16 slots for each key, one unknown key in 16 meets a filled slot.
_EMPTY, _CROWDED = -1, -2


def to_slots(keys: np.ndarray, bits: int, multiplier: int = MULTIPLIER) -> np.ndarray:
    """Hash 64-bit keys to positions in a table of 2**bits, overwriting them."""
    keys *= np.uint64(multiplier)
    keys >>= np.uint64(64 - bits)  # the top bits are the well-mixed ones
    return keys.view(np.int64)


def key_index(keys: np.ndarray) -> pd.Index:
    """A hash table in which threads can look up distinct keys."""
    index = pd.Index(keys)
    # pandas builds it at the first look-up of anything but the very same keys, with no lock.
    index.get_indexer(keys[:1].repeat(2))
    return index


class KeyFinder:
    """Finds the positions of distinct keys, three or four times as fast as pandas on its own."""

    def __init__(self, keys: np.ndarray) -> None:
        self._keys, self._bits = keys, len(keys).bit_length() + _SPARE_BITS
        slots, positions = to_slots(keys.copy(), self._bits), np.arange(len(keys))
        self._position = np.full(2**self._bits, _EMPTY, np.int32)
        self._position[slots] = positions
        # Slots that several keys share are marked, and left to pandas.
        self._position[slots[self._position[slots] != positions]] = _CROWDED
        self._crowded = np.flatnonzero(self._position[slots] == _CROWDED)
        self._index = key_index(keys[self._crowded])

    def may_know(self, keys: np.ndarray) -> np.ndarray:
        """True for every known key, and for a few others."""
        return self._position.take(to_slots(keys.copy(), self._bits)) != _EMPTY

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where in `keys` the known ones stand, and the position of each among the known keys."""
        position = self._position.take(to_slots(keys.copy(), self._bits))
        likely = np.flatnonzero(position != _EMPTY)
        keys, position = keys.take(likely), position.take(likely).astype(np.int64)
        if len(crowded := np.flatnonzero(position == _CROWDED)):
            position[crowded] = self._crowded.take(self._index.get_indexer(keys.take(crowded)))
        known = np.flatnonzero(self._keys.take(position) == keys)
        return likely.take(known), position.take(known)
