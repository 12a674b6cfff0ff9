"""Timing that treats every engine alike."""

import statistics
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from harness.vectors import Ids

K = 10
TARGET_RECALL = 0.95
ROUNDS = 3
SHORT_ROUNDS = 7
SHORT_SECONDS = 1
_WARM_UP_QUERIES = 500

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Goal:
    """How many neighbours to find, and what share of the true ones."""

    k: int = K
    recall: float = TARGET_RECALL

    def __str__(self) -> str:
        return f"recall@{self.k} ≥ {self.recall:.2f}"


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


def interleaved(
    searches: Mapping[Key, Search],
    count: int,
    score: Score,
    rounds: int = ROUNDS,
    short_rounds: int = 0,
) -> dict[Key, Point]:
    """Warm up, then take medians of runs made in turn, so that drift hits all engines alike.

    A search whose first run is short, and so noisy, gets `short_rounds` if that is more.
    """
    for search in searches.values():
        search(min(count, _WARM_UP_QUERIES))
    first = {key: search(count) for key, search in searches.items()}
    seconds = {key: [answer.seconds] for key, answer in first.items()}
    turns = max(rounds, short_rounds)
    spread = {i * (turns - 1) // (rounds - 1) for i in range(1, rounds)}  # the long runs' turns
    for turn in range(1, turns):
        for key, search in searches.items():
            if turn in spread or first[key].seconds < SHORT_SECONDS:
                seconds[key].append(search(count).seconds)
    return {
        key: Point(score(answer.ids), count / statistics.median(seconds[key]))
        for key, answer in first.items()
    }
