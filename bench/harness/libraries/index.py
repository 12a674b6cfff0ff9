"""What every library's index has in common: a cached build, and timed searches."""

import json
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from harness.data import Dataset
from harness.libraries.call_cost import call_seconds
from harness.timing import Answer, Search
from harness.tuning import Knobs
from harness.vectors import Ids, Vectors
from harness.workspace import ROOT, log, staged

SAMPLE = 2000

# From a matrix of queries, or from one as the library likes it, to the ids found.
Call = Callable[[Vectors], Any]


@dataclass(frozen=True)
class Calls:
    """A library's calls for a batch and for one query, at fixed knobs."""

    batch: Call
    single: Call
    single_is_matrix: bool = True
    ids: Ids | None = None  # the row of each of its numbers, where it has reordered them


class Index(ABC):
    """One index of a data set, built and searched on one thread."""

    # The library's names for the knobs. Without the second, it rescores by itself.
    effort_name: str
    rescored_name = ""
    most_k_factor = math.inf  # beyond which rescoring gains nothing
    sample = SAMPLE  # how many queries it is timed on, unless it may be the best

    def __init__(self, data: Dataset, most_effort: int, **options: object) -> None:
        self.data = data
        self.most_effort = most_effort
        self.options = options
        self.base, self.queries = data.scaled
        self.cosine = data.metric == "cosine"

    @property
    def name(self) -> str:
        """The choices that it was built with."""
        return ", ".join(f"{option} {value}" for option, value in self.options.items())

    def describe(self, k: int, knobs: Knobs) -> str:
        """Name a setting in the library's terms."""
        rescored = f", {self.rescored_name} {round(k * knobs.k_factor)}"
        return f"{self.name}; {self.effort_name} {knobs.effort}{self.rescored_name and rescored}"

    @property
    @abstractmethod
    def build_seconds(self) -> float:
        """The processor time that the cached build took."""

    @property
    @abstractmethod
    def bytes(self) -> int:
        """Its size on disk, with any vectors that it rescores by."""

    def at(
        self,
        k: int,
        knobs: Knobs,
        single: bool = False,
        clock: Callable[[], float] = time.perf_counter,
    ) -> Search:
        """Return a search in one batch, or of one query at a time less Python's calls."""

        def search(count: int) -> Answer:
            calls = self.calls(k, knobs)
            queries = self.queries[:count]
            call = calls.batch
            parts = [queries]
            if single:
                call = calls.single
                parts = list(queries[:, None] if calls.single_is_matrix else queries)
            with self._pools.limit(limits=1):
                start = clock()
                found = [call(part) for part in parts]
                seconds = clock() - start
            if single:
                seconds -= count * call_seconds(self.data.dim)
            ids = np.full((count, k), -1, np.int64)
            for i, row in enumerate(row for part in found for row in np.atleast_2d(part)):
                ids[i, : len(row)] = row
            ids = np.where(ids < len(self.base), ids, -1)
            return Answer(
                ids if calls.ids is None else np.where(ids < 0, -1, calls.ids[ids]), seconds
            )

        return search

    @cached_property
    def _pools(self) -> Any:
        return ThreadpoolController()

    @abstractmethod
    def calls(self, k: int, knobs: Knobs) -> Calls:
        """Set the knobs, which hold until the next call."""


class CachedIndex(Index):
    """An index that is built once, and kept on disk."""

    package: str

    @property
    def build_seconds(self) -> float:
        return float(json.loads((self._folder / "seconds.json").read_text()))

    @property
    def bytes(self) -> int:
        return sum(file.stat().st_size for file in self._folder.rglob("*") if file.is_file())

    @cached_property
    def _folder(self) -> Path:
        library = f"{self.package}-{version(self.package)}"
        folder = ROOT / "peers" / library / self.data.rows / self.name.replace(" ", "_")
        if not folder.exists():
            log(f"{self.data.name}: building {self.package}, {self.name}")
            with staged(folder) as scratch, self._pools.limit(limits=1):
                scratch.mkdir()
                start = time.process_time()
                built = self.build(scratch)
                (scratch / "seconds.json").write_text(json.dumps(time.process_time() - start))
                self.save(built, scratch)
        return folder

    @cached_property
    def loaded(self) -> Any:
        """The library's own object."""
        return self.load(self._folder)

    @abstractmethod
    def build(self, folder: Path) -> Any:
        """Index the rows. An index that lives on disk goes into the folder."""

    def save(self, built: Any, folder: Path) -> None:
        """Store what `build` returned."""
        built.save(str(folder / "index"))

    @abstractmethod
    def load(self, folder: Path) -> Any:
        """Read what `save` stored."""


def partitions(data: Dataset, factor: float) -> int:
    """Return a multiple of 64 near `factor` times the square root of the rows."""
    return 64 * round(factor * math.sqrt(len(data.base)) / 64)
