"""Finding the fastest way for another engine to serve a case at some recall."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from harness.serve_cases import SCORED, Case, Oracle, Windows
from harness.timing import TARGET_RECALL
from harness.workspace import log, staged

Setting = Mapping[str, Any]
# Settings that differ in one knob, from the cheapest to the most thorough.
Ladder = Sequence[Setting]

PROBES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128, 192, 256, 384, 512)
POOLS = (2, 4, 8, 16, 100)
_TRIAL_POOL = 4


@dataclass(frozen=True)
class Served:
    """The answers to a run of requests, in their order, with when each began and ended."""

    ids: list[list[int]]
    spans: Sequence[tuple[float, float]]

    @property
    def qps(self) -> float:
        """Answers a second."""
        return len(self.spans) / max(end for _, end in self.spans)

    def milliseconds(self, percentile: int) -> float:
        """Return a percentile of the latency."""
        return float(np.percentile(np.diff(self.spans), percentile)) * 1000


class Peer(Protocol):
    """An engine that holds the corpus and is warm."""

    name: str
    folder: Path  # removed with the peer's indexes

    def ladders(self, case: Case) -> Iterable[Ladder]:
        """List the ways to search that are worth trying."""

    def run(
        self, setting: Setting, windows: Windows, clients: int, seconds: float, at_least: int
    ) -> Served:
        """Send requests for some time, and until there were `at_least`."""


@dataclass(frozen=True)
class Best:
    """A peer at its fastest."""

    setting: Setting
    clients: int
    served: Served
    recall: float


def recalls(peer: Peer, case: Case, oracle: Oracle) -> list[list[tuple[Setting, float]]]:
    """Bisect each ladder for the first step that reaches the target. The result is cached."""
    path = peer.folder / f"recalls-{case.share}-{'fresh' if case.fresh else 'repeated'}.json"
    if not path.exists():
        climbs = [_climb(peer, case, oracle, ladder) for ladder in peer.ladders(case)]
        with staged(path) as scratch:
            scratch.write_text(json.dumps(climbs))
    return list(json.loads(path.read_text()))


def _climb(peer: Peer, case: Case, oracle: Oracle, ladder: Ladder) -> list[tuple[Setting, float]]:
    found: dict[int, float] = {}

    def reaches(step: int) -> bool:
        ids = peer.run(ladder[step], case.windows(), _TRIAL_POOL, 0, SCORED).ids
        found[step] = oracle.recall(case, ids)
        return found[step] >= TARGET_RECALL

    least = min(bisect_left(range(len(ladder)), True, key=reaches), len(ladder) - 1)
    log(f"{peer.name}, {case.name}: recall {found[least]:.3f} at {ladder[least]}")
    return [(ladder[step], found[step]) for step in sorted(found)]


def best(peer: Peer, case: Case, oracle: Oracle, target: float, seconds: float) -> Best:
    """Race the settings that reach `target`, then the pool sizes, and measure the winner anew."""
    seeds = iter(range(1, 1000))

    def trial(setting: Setting, clients: int) -> float:
        return peer.run(setting, case.windows(next(seeds)), clients, seconds / 10, 0).qps

    enough = ([s for s, recall in c if recall >= target] for c in recalls(peer, case, oracle))
    setting = max((s[0] for s in enough if s), key=lambda s: trial(s, _TRIAL_POOL))
    clients = max(POOLS, key=lambda clients: trial(setting, clients))
    served = peer.run(setting, case.windows(), clients, seconds, SCORED)
    return Best(setting, clients, served, oracle.recall(case, served.ids))
