"""Runs of bench/first and of its twin for Lance, matched with the proxy's log."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.client import BIN
from harness.object_store import S3, Exchange, rounds

ADJOIN = (str(BIN / "first"),)
LANCE = (sys.executable, "-m", "harness.lance_first")


@dataclass(frozen=True)
class Cost:
    """What some steps took. On local disk, reads are by the engine's own count, without rounds."""

    ms: float
    requests: float
    mib: float
    rounds: float


def median(costs: Sequence[Cost]) -> Cost:
    """Take the median of each figure by itself."""
    return Cost(*map(statistics.median, zip(*(vars(c).values() for c in costs), strict=True)))


@dataclass(frozen=True)
class Run:
    """A process's steps: opening, prewarming if it did, and then each search."""

    steps: list[dict[str, Any]]
    log: list[Exchange]

    @property
    def ids(self) -> list[int]:
        """The last search's answer."""
        return list(self.steps[-1]["ids"])

    def cost(self, *places: int) -> Cost:
        """Add up some consecutive steps."""
        steps = [self.steps[place] for place in places]
        start = steps[0]["start"]
        end = steps[-1]["end"]
        if self.log:
            made = [exchange for exchange in self.log if start <= exchange.start <= end]
            requests = len(made)
            size = sum(exchange.bytes for exchange in made)
            return Cost((end - start) / 1e6, requests, size / 2**20, rounds(made))
        requests, size = (sum(step[key] for step in steps) for key in ("requests", "bytes"))
        return Cost((end - start) / 1e6, requests, size / 2**20, 0)


def run(program: Sequence[str], folder: Path, s3: S3 | None, **request: object) -> Run:
    """Start a program on a table: its copy on S3, or else its files, out of the page cache."""
    if s3:
        s3.take_log()
    else:
        drop_from_page_cache(folder)
    request["table"] = s3.uri(folder.name) if s3 else str(folder)
    steps = json.loads(subprocess.check_output(program, input=json.dumps(request), text=True))
    return Run(steps, s3.take_log() if s3 else [])


def drop_from_page_cache(folder: Path) -> None:
    """Have the system forget those of a folder's files that are written out."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
