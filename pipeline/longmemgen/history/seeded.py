"""Seeded randomness from hashes and whole numbers, so that no library version or processor can change it."""

import hashlib
from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

_BLOCK = 256


def draws(*labels: object) -> Iterator[int]:
    """An endless stream of 64-bit numbers, fixed by the labels."""
    name = "\0".join(map(str, labels))
    for block in count():
        data = hashlib.shake_256(f"{name}\0{block}".encode()).digest(8 * _BLOCK)
        yield from np.frombuffer(data, "<u8").tolist()


def scramble(keys: NDArray[np.uint64], salt: int) -> NDArray[np.uint64]:
    """Map distinct keys to distinct numbers in an order that the salt chooses (SplitMix64's finaliser)."""
    mixed: NDArray[np.uint64] = keys ^ np.uint64(salt)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed


class Urn:
    """The whole numbers from `start` up to `stop`, to be drawn without replacement. Memory grows by draws."""

    __slots__ = ("_moved", "_start", "left")

    def __init__(self, start: int, stop: int) -> None:
        self._start, self.left = start, max(stop - start, 0)
        self._moved: dict[int, int] = {}

    def take(self, draw: int) -> int:
        at = draw % self.left
        self.left -= 1
        taken = self._moved.get(at, at)
        self._moved[at] = self._moved.get(self.left, self.left)
        return self._start + taken
