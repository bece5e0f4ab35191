"""Defines a digest that proves bytes unchanged and, if just one has changed, says which."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from evaluation.core.limits import MIB

_MODULUS = 2**61 - 1  # a prime, so that a change in the two sums can be divided


@dataclass(frozen=True)
class Digest:
    sha256: str
    size_bytes: int
    total: int  # of the bytes
    moment: int  # of each byte times its offset

    @classmethod
    def of(cls, chunks: Iterable[bytes]) -> "Digest":
        digester = Digester()
        for chunk in chunks:
            digester.add(chunk)
        return digester.digest

    def explain(self, found: "Digest") -> str:
        """Say how the bytes that were found differ from these.

        One changed byte moves `moment` by its offset times its change.
        """
        if found.size_bytes != self.size_bytes:
            return f"has {found.size_bytes:,} bytes, where {self.size_bytes:,} were written"
        if found.sha256 == self.sha256:
            return "has a digest that was altered"
        if change := (found.total - self.total) % _MODULUS:
            offset = (found.moment - self.moment) * pow(change, -1, _MODULUS) % _MODULUS
            if offset < self.size_bytes and abs(found.total - self.total) < 256:
                return f"was altered at byte {offset:,}, counting from 0"
        return "was altered in several places, or its digest was"


class Digester:
    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._size_bytes = self._total = self._moment = 0

    def add(self, content: bytes) -> None:
        import numpy as np

        self._hash.update(content)
        for start in range(0, len(content), MIB):
            values = np.frombuffer(content[start : start + MIB], np.uint8).astype(np.int64)
            total = int(values.sum())
            self._moment += int(values @ np.arange(len(values))) + total * self._size_bytes
            self._total += total
            self._size_bytes += len(values)

    @property
    def digest(self) -> Digest:
        return Digest(self._hash.hexdigest(), self._size_bytes, self._total, self._moment % _MODULUS)
