"""Unfiltered batch search: Adjoin against Faiss."""

from bisect import bisect_left
from collections.abc import Sequence

from harness import client, data, faiss_tuning, report
from harness.data import QUERIES, Dataset
from harness.faiss_index import Faiss, Setting, check_build
from harness.sources import SOURCES
from harness.suites.search_report import (
    CURVE_QUERIES,
    EXACT_QUERIES,
    FINAL_ROUNDS,
    Entry,
    Result,
    markdown,
)
from harness.timing import TARGET_RECALL, Point, Search, interleaved, once
from harness.workspace import ROOT, log

_FINE_TARGETS = [t / 1000 for t in range(900, 1000, 2)]
_CURVE_TARGETS = (0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.99)
_CURVE_SCALES = (0.25, 0.5, 1, 2)
_CLOSE = 0.7  # of the best speed: one run cannot tell such settings apart


def run(names: list[str]) -> None:
    """Measure and print. A run on every data set also rewrites the docs."""
    client.compile_programs()
    peer_build = check_build()
    results = [_measure(data.load(name)) for name in names]
    text = markdown(results, f"{report.machine()}; {peer_build}")
    print(text)
    complete = names == list(SOURCES)
    if complete:
        report.replace_section("search", text)
    image = (report.PAGE.parent if complete else ROOT) / "recall-speed.png"
    title = f"One thread, batches of {CURVE_QUERIES:,} queries"
    report.plot({result.name: result.curves for result in results}, title, image)
    log(f"wrote {image}")


def _measure(dataset: Dataset) -> Result:
    score, peer = dataset.recall, Faiss(dataset)
    finalists = {f.name: faiss_tuning.finalists(peer, f) for f in faiss_tuning.families(dataset)}
    table = client.make_table(dataset)
    with client.start_driver() as driver:
        log(f"{dataset.name}: sweeping Adjoin's recall target")
        default_recall = score(driver.at(table)(QUERIES).ids)
        target = _least_target(driver, table)

        log(f"{dataset.name}: timing the finalists")
        points = _heats(peer, [s for settings in finalists.values() for s in settings])
        winners = {
            f"Faiss {family}": max(settings, key=lambda s: _merit(points[s]))
            for family, settings in finalists.items()
        }
        best = max(winners.values(), key=lambda s: _merit(points[s]))

        log(f"{dataset.name}: timing Adjoin against {best}")
        searches: dict[tuple[str, int], Search] = {}
        for threads in 1, 2:
            searches["ours", threads] = driver.at(table, threads, recall=target)
            searches["peer", threads] = peer.at(best, threads)
        final = interleaved(searches, QUERIES, score, FINAL_ROUNDS)
        points[best] = final["peer", 1]

        log(f"{dataset.name}: timing exact search")
        flat = peer.at(faiss_tuning.flat(peer))
        exact = interleaved(
            {"ours": driver.at(table, exact=True), "flat": flat}, EXACT_QUERIES, score
        )

        log(f"{dataset.name}: tracing the curves")
        curves = {"Adjoin": _curve([driver.at(table, recall=t) for t in _CURVE_TARGETS], dataset)}
        for engine, setting in winners.items():
            scaled = dict.fromkeys(setting.scaled(scale) for scale in _CURVE_SCALES)
            curves[engine] = _curve([peer.at(s) for s in scaled], dataset)

    return Result(
        name=dataset.name,
        shape=f"{len(dataset.base):,} \N{MULTIPLICATION SIGN} {dataset.dim}, {dataset.metric}",
        default_recall=default_recall,
        ours=Entry(
            "Adjoin", f"`--recall {target:g}`", final["ours", 1], table.index_cost.processor
        ),
        peers=[
            Entry(engine, str(setting), points[setting], peer.build_seconds(setting.recipe))
            for engine, setting in winners.items()
        ],
        best_peer=final["peer", 1],
        two_threads=final["ours", 2],
        peer_two_threads=final["peer", 2],
        exact=exact["ours"],
        flat=exact["flat"],
        import_seconds=table.import_cost.wall,
        index_seconds=table.index_cost.wall,
        curves=curves,
    )


def _heats(peer: Faiss, settings: Sequence[Setting]) -> dict[Setting, Point]:
    """Time every setting once, and again with more care where the lead is in doubt."""
    points = interleaved({s: peer.at(s) for s in settings}, QUERIES, peer.data.recall, rounds=1)
    lead = max(points.values(), key=_merit).qps
    close = {s: peer.at(s) for s in settings if points[s].qps >= _CLOSE * lead}
    return points | interleaved(close, QUERIES, peer.data.recall) if len(close) > 1 else points


def _least_target(driver: client.Driver, table: client.Table) -> float:
    """Return the lowest `recall` option that truly reaches the target, else the highest tried."""

    def passes(target: float) -> bool:
        return table.data.recall(driver.at(table, recall=target)(QUERIES).ids) >= TARGET_RECALL

    return _FINE_TARGETS[bisect_left(_FINE_TARGETS[:-1], True, key=passes)]


def _merit(point: Point) -> tuple[bool, float]:
    return point.recall >= TARGET_RECALL, point.qps


def _curve(searches: Sequence[Search], dataset: Dataset) -> list[Point]:
    searches[0](CURVE_QUERIES)  # warm up
    return [once(search, CURVE_QUERIES, dataset.recall) for search in searches]
