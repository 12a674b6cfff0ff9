"""The results of the search suite, and their tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.data import QUERIES
from harness.libraries.entrants import Entrant
from harness.libraries.index import SAMPLE
from harness.libraries.lance_ivf import Lance
from harness.report import Curves, ratio, table
from harness.timing import ROUNDS, Goal, K, Point

OURS = "Adjoin"
FINAL_ROUNDS = 7
CLOSE = 0.8  # of the best speed: a heat cannot tell such settings apart
FAR_BEHIND = 0.4


@dataclass(frozen=True)
class Heat:
    """Runs of each kind on the sample of queries."""

    setting: str
    batch: Point
    single: Point


@dataclass(frozen=True)
class Race:
    """Everything measured for one goal, by family. Only leaders have batches and singles."""

    goal: Goal
    entrants: Mapping[str, Entrant]
    heats: Mapping[str, Heat]
    batches: Mapping[str, Point]
    singles: Mapping[str, Point]

    def best(self, points: Mapping[str, Point], prefix: str = "") -> str:
        """Return the fastest peer whose name starts so, or "" if none reached the goal."""
        peers = (name for name in points if name != OURS and name.startswith(prefix))
        return max(peers, key=lambda name: points[name].qps, default="")

    @property
    def best_faiss(self) -> str:
        """Faiss's fastest family for a batch."""
        return self.best(self.batches, "Faiss")

    def within(self, share: float) -> set[str]:
        """Return the peers with this share of the best one's speed, in a batch or singly."""
        batch, single = (points[self.best(points)].qps for points in (self.batches, self.singles))
        shares = {n: max(h.batch.qps / batch, h.single.qps / single) for n, h in self.heats.items()}
        return {name for name in self.entrants if shares[name] >= share}


@dataclass(frozen=True)
class Result:
    """Everything measured on one data set. Pairs are Adjoin's figure and Faiss's."""

    name: str
    shape: str
    races: list[Race]  # the main goal first
    default: Mapping[int, Point]  # by threads
    exact: tuple[Point, Point]
    build_seconds: tuple[float, float]

    def curves(self) -> Curves:
        """Return each family's speed in a batch, at the recalls that it was tuned for."""
        races = sorted((r for r in self.races if r.goal.k == K), key=lambda r: r.goal.recall)
        return {
            family: [race.heats[family].batch for race in races if family in race.heats]
            for family in self.races[0].heats
        }


def markdown(results: Sequence[Result]) -> str:
    """Format the tables and their method."""
    goals = table(
        [
            "Goal",
            "Data",
            "Batch, queries a second",
            "Against Faiss",
            "Against the best peer",
            "One query, µs",
            "Against the best peer",
        ],
        [_goal_row(r.name, r.races[i]) for i in range(len(results[0].races)) for r in results],
    )
    columns = [_summary(result) for result in results]
    summary = table(
        ["", *(f"{result.name} ({result.shape})" for result in results)],
        [[label, *(column[label] for column in columns)] for label in columns[0]],
    )
    heats = table(
        [
            "Data",
            "Index",
            "Setting",
            f"Recall@{K}",
            "Batch, queries a second",
            "One query, µs",
            "Build, CPU seconds",
        ],
        [_heat_row(result, family) for result in results for family in result.races[0].heats],
    )
    goals_method = (
        f"A batch has {QUERIES:,} queries, and {SAMPLE:,} are asked one at a time. Figures are"
        f" medians of {FINAL_ROUNDS} interleaved runs for the first goal,\nand of {ROUNDS} for the"
        " others. Each engine has the fastest setting for a batch that was found to reach the goal"
        " on those very queries.\nThe best peer may be Faiss. Peers are called from Python, which"
        " adds a few microseconds to a single query; Adjoin is called from Go."
    )
    summary_method = (
        "Builds are on one thread. Adjoin's is the whole `adjoin index` process, from Parquet to a"
        " calibrated index on disk. Faiss's\nis that of its best index for the first goal, from and"
        " to memory, without tuning."
    )
    heats_method = (
        f"At the first goal, every index runs {ROUNDS} times in turn on {SAMPLE:,} queries (Lance"
        f" on {Lance.sample}). Those within {1 - CLOSE:.0%} of the best peer, or of Faiss's\nbest,"
        f" go on to the tables above. Those with under {FAR_BEHIND:.0%} of the best peer's speed,"
        " both ways, are not tuned for the other goals.\nThese build times are from the tuning."
    )
    return "\n\n".join([goals, goals_method, summary, summary_method, heats_method, heats])


def _goal_row(name: str, race: Race) -> list[str]:
    def against(points: Mapping[str, Point], peer: str) -> str:
        if not peer:
            return "not reached"
        least = min(points[OURS].recall, points[peer].recall)
        shortfall = f" (recall {least:.4f})" if least < race.goal.recall else ""
        name = peer.removeprefix("RaBitQ library ")
        return f"**{ratio(points[OURS].qps / points[peer].qps)}** {name}{shortfall}"

    return [
        str(race.goal),
        name,
        f"{race.batches[OURS].qps:,.0f}",
        against(race.batches, race.best_faiss).replace("Faiss ", ""),
        against(race.batches, race.best(race.batches)),
        _microseconds(race.singles[OURS]),
        against(race.singles, race.best(race.singles)),
    ]


def _summary(result: Result) -> dict[str, str]:
    (ours, flat), (built, peer_built) = result.exact, result.build_seconds
    return {
        "Index build, CPU seconds": f"{built:.1f}",
        "Against Faiss": f"**{ratio(peer_built / built)}**",
        f"Recall@{K} with no options": f"{result.default[1].recall:.3f}",
        "Queries a second with no options": f"{result.default[1].qps:,.0f}",
        "Two threads against one": ratio(result.default[2].qps / result.default[1].qps),
        "Exact search, queries a second": f"{ours.qps:,.0f}",
        "Against Faiss Flat": ratio(ours.qps / flat.qps),
    }


def _heat_row(result: Result, family: str) -> list[str]:
    race = result.races[0]
    heat = race.heats[family]
    built = "" if family == OURS else f"{race.entrants[family].index.build_seconds:.0f}"
    figures = f"{heat.batch.recall:.3f}", f"{heat.batch.qps:,.0f}", _microseconds(heat.single)
    return [result.name, family, heat.setting, *figures, built]


def _microseconds(point: Point) -> str:
    return f"{1e6 / point.qps:,.0f}"
