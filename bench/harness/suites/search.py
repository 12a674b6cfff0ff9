"""Unfiltered search: Adjoin against every peer."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from harness import client, data, faiss_tuning, report
from harness.data import QUERIES, Dataset
from harness.faiss_index import Faiss, check_build
from harness.libraries import entrants
from harness.libraries.index import SAMPLE, Index
from harness.new_process import drop_from_page_cache
from harness.suites import search_report
from harness.suites.search_report import (
    CLOSE,
    FAR_BEHIND,
    FINAL_ROUNDS,
    OURS,
    Build,
    Heat,
    Race,
    Result,
    fastest,
)
from harness.timing import ROUNDS, Goal, K, Point, Score, Search, interleaved, once
from harness.tuning import least_target
from harness.workspace import log, scratch_folder

MAIN = Goal()
GOALS = (MAIN, Goal(K, 0.9), Goal(K, 0.99), Goal(100))
_KINDS = ("rq", "graph")

Tables = Mapping[str, client.Table]  # by family


def run(names: list[str]) -> None:
    """Measure each data set, print its results, and rewrite its part of the docs."""
    client.compile_programs()
    versions = f"{check_build()}, {entrants.VERSIONS}"
    for name in names:
        dataset = data.load(name)
        with scratch_folder() as scratch:
            tables = {f"{OURS} {kind}": _build(dataset, kind, scratch) for kind in _KINDS}
            result = _measure(dataset, tables)
        text, details = search_report.markdown(result), search_report.settings(result)
        report.publish(f"search --data {name}", text, versions, details=details)


def _build(dataset: Dataset, kind: str, folder: Path) -> client.Table:
    """Index on one thread. The files must then be read from disk, as in a later process."""
    log(f"{dataset.name}: building {kind}")
    flags = ["--kind", kind, "--threads", "1"]
    if dataset.name in data.UNLIKE:
        flags += ["--queries", str(data.other_examples(dataset))]
    table = client.build_table(dataset, dataset.folder / "base.parquet", folder / kind, *flags)
    os.sync()
    drop_from_page_cache(table.path)
    return table


def _measure(dataset: Dataset, tables: Tables) -> Result:
    peer = Faiss(dataset)
    families = entrants.families(peer)
    default = tables[f"{OURS} {_KINDS[0]}"]
    with client.start_driver() as driver:
        main = _race(driver, tables, families, MAIN)
        kept = main.within(FAR_BEHIND) | {fastest(main.batches, "Faiss")}
        families = {family: indexes for family, indexes in families.items() if family in kept}
        races = [main, *(_race(driver, tables, families, goal) for goal in GOALS[1:])]
        log(f"{dataset.name}: timing exact search, and default settings")
        flat = peer.at(faiss_tuning.flat(peer))
        exact = interleaved(
            {"ours": driver.at(default, exact=True), "flat": flat}, SAMPLE, dataset.recall
        )
        plain = {family: driver.at(table) for family, table in tables.items()}
        defaults = interleaved(
            plain | {"two": driver.at(default, 2)}, QUERIES, dataset.recall, FINAL_ROUNDS
        )

    builds = {f: Build(e.index.build_seconds, e.index.bytes) for f, e in main.entrants.items()}
    for family, table in tables.items():
        (index,) = client.info(table.path)["indexes"]
        builds[family] = Build(table.index_cost.processor, index["bytes"])
    return Result(
        shape=f"{len(dataset.base):,} \N{MULTIPLICATION SIGN} {dataset.dim}, {dataset.metric}",
        races=races,
        builds=builds,
        two_threads=defaults.pop("two"),
        defaults=defaults,
        exact=(exact["ours"], exact["flat"]),
    )


def _race(
    driver: client.Driver, tables: Tables, families: Mapping[str, list[Index]], goal: Goal
) -> Race:
    """Time every family on a sample, and then the leaders with care."""
    dataset = next(iter(tables.values())).data
    score = dataset.recall
    found = (entrants.entrant(family, indexes, goal) for family, indexes in families.items())
    field = {entrant.family: entrant for entrant in found if entrant}
    log(f"{dataset.name}: timing {goal}")

    runners: dict[str, tuple[Search, Search, int]] = {}
    settings = {family: entrant.setting for family, entrant in field.items()}
    batches: dict[str, Search] = {}
    singles: dict[str, Search] = {}
    for family, table in tables.items():
        ours = partial(driver.at, table, k=goal.k)
        target = _least_target(ours, score, SAMPLE, goal)
        settings[family] = f"`--recall {target:g}`"
        singles[family] = ours(1, "serial", recall=target)
        batches[family] = ours(recall=_least_target(ours, score, QUERIES, goal, target))
        runners[family] = (ours(recall=target), singles[family], SAMPLE)
    runners |= {f: (e.search(), e.search(single=True), e.index.sample) for f, e in field.items()}
    heats = {f: Heat(settings[f], *points) for f, points in _heats(runners, score).items()}

    for family in _leaders({f: heats[f].single for f in field}, goal):
        singles[family] = field[family].search(single=True)
    batch = {family: heats[family].batch for family in field}
    faiss = {family: point for family, point in batch.items() if family.startswith("Faiss")}
    for family in _leaders(batch, goal) + _leaders(faiss, goal):
        batches[family] = field[family].trimmed(QUERIES).search()
    rounds = FINAL_ROUNDS if goal == MAIN else 3
    return Race(
        goal,
        field,
        heats,
        interleaved(batches, QUERIES, score, rounds),
        interleaved(singles, SAMPLE, score, rounds),
    )


def _least_target(
    ours: Callable[..., Search], score: Score, count: int, goal: Goal, guess: float | None = None
) -> float:
    """Return the least `--recall` that reaches a goal on so many queries."""
    return least_target(lambda target: score(ours(recall=target)(count).ids), goal, guess)


def _heats(
    runners: Mapping[str, tuple[Search, Search, int]], score: Score
) -> dict[str, list[Point]]:
    """Return the median of each one's batches, and of its single queries, run in turn."""
    runs: dict[str, tuple[list[Point], list[Point]]] = {name: ([], []) for name in runners}
    for _ in range(ROUNDS):
        for name, (batch, single, count) in runners.items():
            batch(count // 10)  # warm up
            runs[name][0].append(once(batch, count, score))
            runs[name][1].append(once(single, count, score))
    return {
        name: [sorted(points, key=lambda point: point.qps)[ROUNDS // 2] for points in both]
        for name, both in runs.items()
    }


def _leaders(points: Mapping[str, Point], goal: Goal) -> list[str]:
    """Return those that a heat cannot tell from the fastest that reached the goal."""
    reached = {name: point.qps for name, point in points.items() if point.recall >= goal.recall}
    if missed := points.keys() - reached.keys():
        log(f"{', '.join(missed)} did not reach {goal}")
    return [name for name, qps in reached.items() if qps >= CLOSE * max(reached.values())]
