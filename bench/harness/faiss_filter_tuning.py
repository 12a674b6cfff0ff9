"""The search for Faiss's fastest ways to a recall under one filter.

Gathering the members sets the speed to beat. Each index then probes more and more, at several
depths of refinement, until it reaches the recall or is hopelessly slow.
"""

import json
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from harness import faiss_tuning
from harness.data import QUERIES
from harness.faiss_filtered import filtered, gathers
from harness.faiss_index import Faiss, Recipe, Setting
from harness.filter_cases import RECALL_QUERIES, Case
from harness.timing import TARGET_RECALL, Point, once
from harness.workspace import log, staged

_SAMPLE = 1000
_REFINE_SCALES = (0.5, 0.7, 1, 1.5, 2.2, 3.3, 5, 8)
_MAX_EF_SEARCH = 4096
_HOPELESS = 0.55  # of the best speed: a sample understates the speed of a full batch
_CLOSE = 0.8
_FINALISTS = 2
_RACE_SECONDS = 4


@dataclass(frozen=True)
class Way:
    """A setting, and its rough speed when it was tuned."""

    setting: Setting
    qps: float


def finalists(peer: Faiss, case: Case, target: float = TARGET_RECALL) -> list[Way]:
    """Return the ways worth timing, fastest first. Delete their JSON file to tune again."""

    def tune() -> list[Way]:
        log(f"{case.data.name}, {case.title}: tuning Faiss for recall {target:g}")
        found = _explore(peer, case) if target == TARGET_RECALL else _known(peer, case)
        return _race(peer, case, [_trim(peer, case, setting, target) for setting in found])

    ways = _cached(peer.folder / "filters" / f"{case.name}-{target:g}.json", tune)
    return [way for way in ways[:_FINALISTS] if way.qps >= _CLOSE * ways[0].qps]


def _known(peer: Faiss, case: Case) -> list[Setting]:
    """Return every setting that was raced at the usual target."""
    finalists(peer, case)
    path = peer.folder / "filters" / f"{case.name}-{TARGET_RECALL:g}.json"
    return [way.setting for way in _cached(path, list)]


def _cached(path: Path, tune: Callable[[], list[Way]]) -> list[Way]:
    if not path.exists():
        ways = tune()
        with staged(path) as scratch:
            scratch.write_text(json.dumps([asdict(way) for way in ways], indent=1))
    return [
        Way(Setting(**way["setting"] | {"recipe": Recipe(**way["setting"]["recipe"])}), way["qps"])
        for way in json.loads(path.read_text())
    ]


def _trial(peer: Faiss, case: Case, setting: Setting, count: int) -> Point:
    """Count processor time, so that other load does not mislead tuning."""
    return once(filtered(peer, case, setting, time.thread_time), count, case.recall)


def _starts(peer: Faiss) -> list[Setting]:
    """Return the unfiltered winners, and an index with the longer lists that filters favour."""
    pq, _, hnsw, _ = faiss_tuning.families(peer.data)
    winners = faiss_tuning.finalists(peer, pq)
    coarse = replace(pq.start, nlist=pq.start.nlist // 2)
    effort = max(1, winners[-1].effort * coarse.nlist // winners[-1].recipe.nlist)
    extra = Setting(coarse, effort, winners[-1].k_factor)
    return [*winners, extra, *faiss_tuning.finalists(peer, hnsw)]


def _explore(peer: Faiss, case: Case) -> list[Setting]:
    """Return gathering and each index's best setting, less those that are hopeless."""
    gather = Setting(Recipe("Flat", "ip" if case.data.metric == "cosine" else "l2"))
    few = max(case.passing) < len(case.data.base) / 4
    speeds = {gather: _trial(peer, case, gather, QUERIES if few else _SAMPLE).qps}
    for start in _starts(peer):
        if hits := dict(_frontier(peer, case, start, max(speeds.values()))):
            best = max(hits, key=hits.__getitem__)
            speeds[best] = hits[best]
    return [setting for setting, qps in speeds.items() if qps >= _HOPELESS * max(speeds.values())]


def _frontier(
    peer: Faiss, case: Case, start: Setting, rival: float
) -> Iterator[tuple[Setting, float]]:
    """Walk the edge of the target: refine less after a hit, probe more after a miss."""
    recipe = start.recipe
    effort = start.effort
    fastest = 0.0
    _trial(peer, case, start, _SAMPLE // 10)  # warm up
    if _trial(peer, case, start, _SAMPLE).qps < _HOPELESS * rival:
        return  # too slow even at the effort that it needs without a filter
    limit = recipe.nlist or _MAX_EF_SEARCH
    scales = _REFINE_SCALES if recipe.nlist else (1,)
    for k_factor in sorted({max(1, round(start.k_factor * s, 1)) for s in scales}, reverse=True):
        while True:
            setting = Setting(recipe, effort, k_factor)
            point = _trial(peer, case, setting, _SAMPLE)
            if point.recall >= TARGET_RECALL:
                fastest = max(fastest, point.qps)
                yield setting, point.qps
                break
            if effort == limit or point.qps < _CLOSE * fastest:
                return
            if point.qps < _HOPELESS * rival:
                break  # less refinement may yet be fast enough
            step = min(2, max(1.1, math.sqrt((1 - point.recall) / (1 - TARGET_RECALL))))
            effort = min(math.ceil(effort * step), limit)


def _trim(peer: Faiss, case: Case, setting: Setting, target: float) -> Setting:
    """Return the cheapest setting nearby that reaches the target on the scored queries."""
    if gathers(setting):
        return setting

    def passes(effort: int, k_factor: float) -> bool:
        trial = _trial(peer, case, Setting(setting.recipe, effort, k_factor), RECALL_QUERIES)
        return trial.recall >= target

    low = 0
    high = setting.effort
    while not passes(high, setting.k_factor):
        low = high
        high = math.ceil(high * 1.1)
        if setting.recipe.nlist and high > 1.3 * setting.effort:  # refinement falls short
            setting = replace(setting, k_factor=round(setting.k_factor * 1.2, 1))
    while high - low > max(1, 0.03 * high):
        middle = (low + high) // 2 if low else int(high * 0.9)
        low, high = (low, middle) if passes(middle, setting.k_factor) else (middle, high)
    # Where one probe is a large step, recall is left over: spend it on refining less.
    while (less := math.floor(setting.k_factor * 9.3) / 10) >= 1 and passes(high, less):
        setting = replace(setting, k_factor=less)
    return replace(setting, effort=high)


def _race(peer: Faiss, case: Case, settings: list[Setting]) -> list[Way]:
    """Rank settings on as large a batch as a few seconds allow."""
    count = min(QUERIES, int(_RACE_SECONDS * _trial(peer, case, settings[-1], _SAMPLE).qps))
    ways = [Way(setting, _trial(peer, case, setting, count).qps) for setting in settings]
    return sorted(ways, key=lambda way: -way.qps)
