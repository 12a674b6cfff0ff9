"""The search for each Faiss index's fastest setting at the target recall.

Build choices are varied one at a time, keeping each that helps. Each index has its knobs swept
on a sample of the queries. The fastest settings are then trimmed to the target on all queries.
"""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from harness.data import QUERIES, Dataset
from harness.faiss_index import Faiss, Recipe, Setting
from harness.timing import TARGET_RECALL, Point, interleaved, once
from harness.tuning import K_FACTORS, MAX_BEAM, Knobs, frontier, trim
from harness.workspace import log, staged

_SHORTLIST = 2
_FINALISTS = 2


@dataclass(frozen=True)
class Family:
    """A kind of index: where to start, and the changes to try.

    The changes in one list go further and further in one direction, and stop when one is slower.
    """

    name: str
    start: Recipe
    changes: list[list[dict[str, Any]]]


def families(data: Dataset) -> list[Family]:
    """Return the approximate indexes to compare with."""
    form = "ip" if data.metric == "cosine" else "l2"
    nlist = 2 ** round(math.log2(2 * math.sqrt(len(data.base))))
    shared: list[list[dict[str, Any]]] = [
        [{"form": "l2"}],
        [{"nlist": nlist * 2}, {"nlist": nlist * 4}],
        [{"nlist": nlist // 2}, {"nlist": nlist // 4}],
    ]
    pq = [f"PQ{data.dim // width}x4fs" for width in (2, 4, 8) if data.dim % width == 0]

    def reduced(rotation: str, dim: int) -> dict[str, Any]:
        return {"rotation": rotation, "reduced": dim, "codes": f"PQ{dim // 2}x4fs", "form": "l2"}

    heads = [dim for dim in (384, 256, 192, 128, 64) if dim < data.dim]
    return [
        Family(
            "PQ FastScan",
            Recipe(pq[0], form, nlist),
            [
                [{"codes": codes} for codes in pq[1:]],
                *([reduced("PCAR", dim)] for dim in heads),
                *([reduced("OPQ", dim)] for dim in heads if dim in (256, 128)),
                *shared,
                [{"residual": True}],
            ],
        ),
        Family(
            "RaBitQ FastScan",
            Recipe("RaBitQfs", form, nlist, rotation="RR", qb=8),
            [*shared, [{"rotation": "HR"}], [{"qb": 4}]],
        ),
        Family("HNSW", Recipe("HNSW32", form), []),
        Family("HNSW SQ8", Recipe("HNSW32,SQ8", form), []),
    ]


def flat(peer: Faiss) -> Setting:
    """Return the faster form of the exact index."""
    forms = ("ip", "l2") if peer.data.metric == "cosine" else ("l2",)
    settings = [Setting(Recipe("Flat", form)) for form in forms]
    points = interleaved({s: peer.trial(s) for s in settings}, 500, peer.data.recall)
    return max(settings, key=lambda setting: points[setting].qps)


def finalists(peer: Faiss, family: Family) -> list[Setting]:
    """Return the settings worth timing in full. Delete their JSON file to tune again."""
    path = peer.folder / f"{family.name.lower().replace(' ', '-')}.json"
    if not path.exists():
        trimmed = dict.fromkeys(_trim(peer, setting) for setting in _explore(peer, family))
        with staged(path) as scratch:
            scratch.write_text(json.dumps([asdict(setting) for setting in trimmed], indent=1))
    saved = json.loads(path.read_text())
    return [Setting(Recipe(**s["recipe"]), s["effort"], s["k_factor"]) for s in saved]


def _sample_size(data: Dataset) -> int:
    """Fast searches can afford more queries."""
    return 3000 if len(data.base) < 100_000 else 1000


def _explore(peer: Faiss, family: Family) -> list[Setting]:
    """Return the fastest settings that reach the target on the sample."""
    leaders: list[tuple[Setting, Point]] = []

    def challenge(recipe: Recipe) -> bool:
        """Race a recipe's best settings against the leaders, and tell whether it leads."""
        found = _ranked(_frontier(peer, recipe, leaders[0] if leaders else None))
        if found:
            searches = {s: peer.trial(s) for s, _ in leaders + found[:_SHORTLIST]}
            points = interleaved(searches, _sample_size(peer.data), peer.data.recall)
            leaders[:] = _ranked(points.items())[:_FINALISTS]
        setting, point = leaders[0]
        log(f"{peer.data.name}: {setting} leads at {point.qps:,.0f} queries a second")
        return setting.recipe == recipe

    challenge(family.start)
    for direction in family.changes:
        best = leaders[0][0].recipe
        if best.nlist != family.start.nlist and any("nlist" in change for change in direction):
            continue  # it gained by going the other way
        for change in direction:
            recipe = replace(best, **change)
            if recipe == best or not challenge(recipe):
                break
    return [setting for setting, _ in leaders]


def _ranked(entries: Iterable[tuple[Setting, Point]]) -> list[tuple[Setting, Point]]:
    return sorted(entries, key=lambda entry: -entry[1].qps)


def _frontier(
    peer: Faiss, recipe: Recipe, rival: tuple[Setting, Point] | None
) -> Iterator[tuple[Setting, Point]]:
    most, rival_qps = (6 * rival[0].k_factor, rival[1].qps) if rival else (math.inf, 0.0)
    k_factors = [factor for factor in K_FACTORS if factor <= most] if recipe.nlist else [1]

    def trial(knobs: Knobs) -> Point:
        return once(peer.trial(Setting(recipe, *knobs)), _sample_size(peer.data), peer.data.recall)

    limit = recipe.nlist or MAX_BEAM
    for knobs, point in frontier(trial, TARGET_RECALL, limit, k_factors, rival_qps):
        yield Setting(recipe, *knobs), point


def _trim(peer: Faiss, setting: Setting) -> Setting:
    """Return the cheapest setting nearby that reaches the target on all queries."""
    recipe = setting.recipe
    start = Knobs(setting.effort, setting.k_factor)

    def recall(knobs: Knobs) -> float:
        return peer.data.recall(peer.trial(Setting(recipe, *knobs))(QUERIES).ids)

    trimmed = Setting(recipe, *trim(recall, TARGET_RECALL, start, refines=recipe.nlist > 0))
    log(f"{peer.data.name}: finalist {trimmed}")
    return trimmed
