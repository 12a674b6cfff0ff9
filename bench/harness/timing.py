"""Timing that treats every engine alike."""

import statistics
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from harness.vectors import Ids

K = 10
TARGET_RECALL = 0.95
ROUNDS = 3
_WARM_UP_QUERIES = 500

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Answer:
    """The result of one search call."""

    ids: Ids
    seconds: float
    stats: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Point:
    """Recall and queries a second at one setting."""

    recall: float
    qps: float


# An engine at a fixed setting. It answers the first so many queries of its data set.
Search = Callable[[int], Answer]
# The recall of some answers, such as `Dataset.recall`.
Score = Callable[[Ids], float]


def once(search: Search, count: int, score: Score) -> Point:
    """Time one call on an engine that is already warm."""
    answer = search(count)
    return Point(score(answer.ids), count / answer.seconds)


def interleaved(searches: Mapping[Key, Search], count: int, score: Score) -> dict[Key, Point]:
    """Warm up, then take medians of runs made in turn, so that drift hits all engines alike."""
    for search in searches.values():
        search(min(count, _WARM_UP_QUERIES))
    rounds = [{key: search(count) for key, search in searches.items()} for _ in range(ROUNDS)]
    return {
        key: Point(score(answer.ids), count / statistics.median(r[key].seconds for r in rounds))
        for key, answer in rounds[-1].items()
    }
