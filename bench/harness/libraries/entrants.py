"""Each library's fastest setting for a goal. Delete a data set's JSON files to tune again."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from harness import faiss_tuning
from harness.data import Dataset
from harness.faiss_index import Faiss
from harness.libraries import (
    deg_index,
    faiss_ivf,
    hnswlib_index,
    lance_ivf,
    lorann_index,
    ngt_index,
    rabitq_index,
    scann_index,
)
from harness.libraries.index import Index
from harness.timing import Goal, Point, Search, interleaved, once
from harness.tuning import K_FACTORS, Knobs, frontier, trim
from harness.workspace import ROOT, log, staged

VERSIONS = ", ".join(
    f"{package} {version(package)}"
    for package in ("scann", "lorann", "rabitqlib", "hnswlib", "deglib", "ngt", "pylance")
)
_MOST_RESCORED = 3000
_RACED = 3


@dataclass(frozen=True)
class Entrant:
    """An index at the knobs that reach a goal."""

    family: str
    index: Index
    goal: Goal
    knobs: Knobs

    def search(self, single: bool = False) -> Search:
        """Return a search in one batch, or of one query at a time."""
        return self.index.at(self.goal.k, self.knobs, single)

    @property
    def setting(self) -> str:
        """Its build and knobs, in the library's terms."""
        return self.index.describe(self.goal.k, self.knobs)

    def trimmed(self, count: int) -> "Entrant":
        """Return the cheapest setting nearby that reaches the goal on so many queries."""
        index = self.index
        goal = self.goal

        def recall(knobs: Knobs) -> float:
            return index.data.recall(index.at(goal.k, knobs)(count).ids)

        def tune() -> list[object]:
            return list(
                trim(recall, goal.recall, self.knobs, bool(index.rescored_name), index.most_effort)
            )

        saved = _cached(index.data, f"{self.family} {goal} {count}", tune)
        return Entrant(self.family, index, goal, Knobs(*json.loads(saved)))


def families(peer: Faiss) -> dict[str, list[Index]]:
    """Return the builds to try, by library and kind of index."""
    data = peer.data
    return {
        **{f"Faiss {f.name}": faiss_ivf.indexes(peer, f) for f in faiss_tuning.families(data)},
        "ScaNN": scann_index.indexes(data),
        "LoRANN": lorann_index.indexes(data),
        "RaBitQ library IVF": rabitq_index.ivf_indexes(data),
        "RaBitQ library SymphonyQG": rabitq_index.graph_indexes(data),
        "hnswlib": hnswlib_index.indexes(data),
        "DEG": deg_index.indexes(data),
        "NGT": ngt_index.indexes(data),
        "Lance": lance_ivf.indexes(data),
    }


def entrant(family: str, indexes: list[Index], goal: Goal) -> Entrant | None:
    """Return a family's fastest way to a goal on its sample of queries, if it has one."""
    saved = _cached(indexes[0].data, f"{family} {goal}", partial(_explore, indexes, goal))
    if not (found := json.loads(saved)):
        return None
    (index,) = (index for index in indexes if index.name == found[0])
    return Entrant(family, index, goal, Knobs(*found[1:])).trimmed(index.sample)


def _cached(data: Dataset, title: str, tune: Callable[[], list[object]]) -> str:
    path = ROOT / "peers" / "settings" / data.name / (re.sub(r"\W+", "-", title) + ".json")
    if not path.exists():
        text = json.dumps(tune())
        log(f"{data.name}: {title}: {text}")
        with staged(path) as scratch:
            scratch.write_text(text)
    return path.read_text()


def _explore(indexes: list[Index], goal: Goal) -> list[object]:
    """Walk each build's frontier on a few queries, and race the best settings on more."""
    data = indexes[0].data
    sample = indexes[0].sample
    found: dict[tuple[Index, Knobs], Point] = {}

    def search(index: Index, knobs: Knobs) -> Search:
        return index.at(goal.k, knobs, clock=time.process_time)  # other load does not count

    def trial(index: Index, knobs: Knobs) -> Point:
        return once(search(index, knobs), sample // 4, data.recall)

    for index in indexes:
        most = min(index.most_k_factor, _MOST_RESCORED / goal.k)
        k_factors = [factor for factor in (256, 160, 100, *K_FACTORS) if factor <= most]
        rival = max((point.qps for point in found.values()), default=0)
        steps = k_factors if index.rescored_name else [1]
        trial(index, Knobs(1))  # warm up
        for knobs, point in frontier(
            partial(trial, index), goal.recall, index.most_effort, steps, rival
        ):
            found[index, knobs] = point
    leaders = sorted(found, key=lambda setting: -found[setting].qps)[:_RACED]
    if len(leaders) > 1:
        points = interleaved({s: search(*s) for s in leaders}, sample // 2, data.recall)
        leaders.sort(key=lambda setting: -points[setting].qps)
    return [leaders[0][0].name, *leaders[0][1]] if leaders else []
