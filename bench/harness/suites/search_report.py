"""The results of the search suite on one data set, and their tables."""

from collections.abc import Mapping
from dataclasses import dataclass

from harness.libraries.entrants import Entrant
from harness.report import ratio, records, table
from harness.timing import Goal, K, Point

OURS = "Adjoin"
FINAL_ROUNDS = 7  # for the first goal
CLOSE = 0.8  # of the best speed: a heat cannot tell such settings apart
FAR_BEHIND = 0.4  # of the best speed: slower peers are not tuned for the other goals


def is_ours(family: str) -> bool:
    """Tell whether a family is one of Adjoin's kinds of index."""
    return family.startswith(OURS)


def fastest(points: Mapping[str, Point], prefix: str = "") -> str:
    """Return the fastest family whose name starts so, by default of the peers, or "" if none."""
    names = (n for n in points if n.startswith(prefix) and is_ours(n) == is_ours(prefix))
    return max(names, key=lambda name: points[name].qps, default="")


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

    def within(self, share: float) -> set[str]:
        """Return the peers with this share of the best one's speed, in a batch or singly."""
        least_batch = share * self.batches[fastest(self.batches)].qps
        least_single = share * self.singles[fastest(self.singles)].qps
        return {
            name
            for name in self.entrants
            if self.heats[name].batch.qps >= least_batch
            or self.heats[name].single.qps >= least_single
        }


@dataclass(frozen=True)
class Build:
    """What an index took."""

    seconds: float
    bytes: int


@dataclass(frozen=True)
class Result:
    """Everything measured on one data set."""

    shape: str
    races: list[Race]  # the main goal first
    builds: Mapping[str, Build]  # by family
    defaults: Mapping[str, Point]  # by each of Adjoin's
    two_threads: Point  # for the default kind
    exact: tuple[Point, Point]  # Adjoin's and Faiss's


def markdown(result: Result) -> str:
    """Format the tables of goals and of every index, and what default settings give."""
    main = result.races[0]
    indexes = [
        [
            family,
            f"{heat.batch.qps:,.0f}",
            _microseconds(heat.single),
            f"{result.builds[family].seconds:.0f}",
            f"{result.builds[family].bytes / 2**20:,.0f}",
        ]
        for family, heat in main.heats.items()
    ]
    header = [f"At {main.goal}", "Queries a second", "One, µs", "Build, CPU seconds", "MiB"]
    goals = records([_goal_row(result.shape, race) for race in result.races])
    return "\n\n".join([goals, table(header, indexes), _defaults(result)])


def settings(result: Result) -> str:
    """Format what each index was tuned to for the first goal."""
    heats = result.races[0].heats
    rows = [[family, heat.setting, f"{heat.batch.recall:.3f}"] for family, heat in heats.items()]
    return table(["Index", "Setting", f"Recall@{K}"], rows)


def _goal_row(shape: str, race: Race) -> dict[str, str]:
    def against(points: Mapping[str, Point], prefix: str = "") -> str:
        ours, peer = points[fastest(points, OURS)], fastest(points, prefix)
        if not peer:
            return "not reached"
        least = min(ours.recall, points[peer].recall)
        shortfall = f" (recall {least:.4f})" if least < race.goal.recall else ""
        short_name = peer.removeprefix("RaBitQ library ").removeprefix(prefix).strip()
        return f"**{ratio(ours.qps / points[peer].qps)}** {short_name}{shortfall}"

    batch, single = fastest(race.batches, OURS), fastest(race.singles, OURS)
    return {
        shape: str(race.goal),
        "Batch, queries a second": f"{race.batches[batch].qps:,.0f}{batch.removeprefix(OURS)}",
        "Against Faiss": against(race.batches, "Faiss"),
        "Against the best peer": against(race.batches),
        "One query, µs": _microseconds(race.singles[single]) + single.removeprefix(OURS),
        "Against the best peer for one": against(race.singles),
    }


def _defaults(result: Result) -> str:
    kinds = ", and ".join(
        f"{family.removeprefix(OURS).strip()} {point.qps:,.0f} at {point.recall:.3f}"
        for family, point in result.defaults.items()
    )
    one_thread = next(iter(result.defaults.values()))
    exact, flat = result.exact
    return (
        f"Queries a second and recall with no options: {kinds}.\n"
        f"Two threads give {ratio(result.two_threads.qps / one_thread.qps)}. "
        f"Exact search gives {exact.qps:,.0f}, {ratio(exact.qps / flat.qps)} Faiss Flat."
    )


def _microseconds(point: Point) -> str:
    return f"{1e6 / point.qps:,.0f}"
