"""Measures the similarity of two ordered trees by their edit distance."""

from dataclasses import dataclass
from typing import Any

from apted import APTED, Config
from rapidfuzz.distance import Levenshtein

from evaluation.core.errors import InputError
from evaluation.core.limits import MAX_TREE_PAIRS
from evaluation.core.text import parse_json
from evaluation.families.fetch.acceptance.deadline import TooSlowError, check_time

_SEPARATORS = str.maketrans("(),", "[];")


@dataclass(frozen=True, eq=False)
class Node:
    tag: str
    text: str
    children: list["Node"]
    size: int


class _Costs(Config):
    valuecls = float

    def rename(self, one: Node, other: Node) -> float:
        check_time()
        if one.tag != other.tag:
            return 1
        if one.text and other.text:
            return Levenshtein.normalized_distance(one.text, other.text)
        return len(one.text + other.text)


def read_tree(given: Any) -> Node:
    fits = isinstance(given, dict) and isinstance(given.get("tag"), str)
    if not fits or not isinstance(given.get("text", ""), str) or not isinstance(given.get("children", []), list):
        raise InputError("should be a tree of objects with a tag, and optionally text and children")
    children = [read_tree(child) for child in given.get("children", [])]
    return Node(
        given["tag"], given.get("text", "").translate(_SEPARATORS), children, 1 + sum(child.size for child in children)
    )


def parse_tree(text: str) -> Node:
    return read_tree(parse_json(text, "The response"))


def measure_similarity(reference: Node, answer: Node, threshold: float | None = None) -> float:
    """Return 1 minus the edit distance divided by the size of the larger tree.

    If the trees are too large to compare, return an upper bound from their sizes. If that bound reaches `threshold`, it
    settles nothing, so raise TooSlowError.
    """
    smaller, larger = sorted((reference.size, answer.size))
    if smaller * larger > MAX_TREE_PAIRS:
        if threshold is None or smaller / larger < threshold:
            return smaller / larger
        raise TooSlowError(f"Trees of {smaller:,} and {larger:,} nodes are over the limit of {MAX_TREE_PAIRS:,} pairs.")
    return max(0.0, 1 - float(APTED(reference, answer, _Costs()).compute_edit_distance()) / larger)
