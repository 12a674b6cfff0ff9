"""Faiss indexes: built on one thread, cached on disk, searched at a given setting."""

import json
import platform
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from harness.data import Dataset
from harness.timing import Answer, K, Search
from harness.vectors import Vectors
from harness.workspace import ROOT, log, staged

METRICS = {"l2": faiss.METRIC_L2, "ip": faiss.METRIC_INNER_PRODUCT}
_EF_CONSTRUCTION = 100
# FastScan makes the lookup tables for a whole call at once. Slices of this many queries are up to
# a third faster than one call, and keep RaBitQ's tables under 2 GiB, past which Faiss can crash.
IVF_SLICE = 1000


@dataclass(frozen=True)
class Recipe:
    """An index, in the terms of Faiss's index factory. IVF indexes are refined by RFlat."""

    codes: str
    form: str  # "l2" or "ip": on unit vectors either gives cosine's order
    nlist: int = 0
    rotation: str = ""
    residual: bool = False  # PQ encodes the offset from the centroid
    reduced: int = 0  # the dimensions that a trained rotation, PCAR or OPQ, keeps
    qb: int = 0  # RaBitQ's query bits, which need no rebuild

    @property
    def factory(self) -> str:
        """The factory string, less the refinement."""
        codes = self.codes + ("r" if self.residual else "")
        rotation = self.rotation
        if self.reduced:
            words = f"{self.reduced // 2}_" if rotation == "OPQ" else ""
            rotation += f"{words}{self.reduced}"
        parts = rotation, f"IVF{self.nlist}" if self.nlist else "", codes
        return ",".join(filter(None, parts))


@dataclass(frozen=True)
class Setting:
    """An index and the knobs of one search."""

    recipe: Recipe
    effort: int = 0  # nprobe or efSearch
    k_factor: float = 1

    def __str__(self) -> str:
        recipe = self.recipe
        if not recipe.nlist:
            knob = f", efSearch {self.effort}" if self.effort else ""
            return f"`{recipe.factory}`, {recipe.form}{knob}"
        knobs = f"nprobe {self.effort}, k_factor {self.k_factor:g}"
        bits = f", qb {recipe.qb}" if recipe.qb else ""
        return f"`{recipe.factory},RFlat`, {recipe.form}, {knobs}{bits}"


class Faiss:
    """Faiss on one data set. Normalising for cosine is left out of its times."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.folder = ROOT / "peers" / f"faiss-{faiss.__version__}" / data.name
        self._builds = self.folder.with_name(data.rows)
        self.base, self.queries = data.scaled
        self._indexes: dict[Path, Any] = {}
        self._flats: dict[str, Any] = {}

    def at(self, setting: Setting, threads: int = 1) -> Search:
        """Return a search at this setting, building the index if it is not cached."""
        return partial(self._search, setting, threads, time.perf_counter)

    def trial(self, setting: Setting) -> Search:
        """Like `at`, but count processor time, so that other load does not mislead tuning."""
        return partial(self._search, setting, 1, time.thread_time)

    def build_seconds(self, recipe: Recipe) -> float:
        """Return the processor time that the cached index took to build, k-means included."""
        return float(json.loads((self._path(recipe) / "seconds.json").read_text()))

    def bytes(self, recipe: Recipe) -> int:
        """Return the size of the cached index, and of the vectors if it refines from them."""
        refined = self.base.nbytes if recipe.nlist else 0
        return (self._path(recipe) / "index").stat().st_size + refined

    def configured(self, setting: Setting) -> Any:
        """Return an index with its refinement, at a setting that holds until the next call."""
        recipe = setting.recipe
        index = self.index(setting.recipe)
        if recipe.nlist:
            ivf: Any = faiss.downcast_index(faiss.extract_index_ivf(index))
            ivf.nprobe = setting.effort
            if recipe.qb:
                ivf.qb = recipe.qb
            index = faiss.IndexRefine(index, self.flat(recipe.form))
            index.k_factor = setting.k_factor + 1e-4  # Faiss truncates k * k_factor
        elif setting.effort:
            index.hnsw.efSearch = setting.effort
        return index

    def _search(
        self, setting: Setting, threads: int, clock: Callable[[], float], count: int
    ) -> Answer:
        index = self.configured(setting)
        queries = self.queries[:count]
        step = IVF_SLICE if setting.recipe.nlist else count
        with threadpool_limits(threads):
            start = clock()
            slices = [index.search(queries[i : i + step], K)[1] for i in range(0, count, step)]
            seconds = clock() - start
        return Answer(np.concatenate(slices), seconds)

    def _path(self, recipe: Recipe) -> Path:
        return self._builds / f"{recipe.factory}-{recipe.form}"

    def flat(self, form: str) -> Any:
        """Return the one copy of the vectors that all indexes refine from."""
        if form not in self._flats:
            self._flats[form] = faiss.IndexFlat(self.data.dim, METRICS[form])
            self._flats[form].add(self.base)
        return self._flats[form]

    def index(self, recipe: Recipe) -> Any:
        """Return an index without its refinement, building it if it is not cached."""
        if recipe.codes == "Flat":
            return self.flat(recipe.form)
        path = self._path(recipe)
        if not path.exists():
            log(f"{self.data.name}: building Faiss {path.name}")
            with threadpool_limits(1):
                index, seconds = self._build(recipe)
            with staged(path) as scratch:
                scratch.mkdir()
                faiss.write_index(index, str(scratch / "index"))
                (scratch / "seconds.json").write_text(json.dumps(seconds))
        if path not in self._indexes:
            self._indexes[path] = faiss.read_index(str(path / "index"))
        return self._indexes[path]

    def _build(self, recipe: Recipe) -> tuple[Any, float]:
        index: Any = faiss.index_factory(self.data.dim, recipe.factory, METRICS[recipe.form])
        seconds = 0.0
        if recipe.rotation == "OPQ":  # it would otherwise be fitted to 8-bit codes
            words = faiss.ProductQuantizer(recipe.reduced, recipe.reduced // 2, 4)
            opq: Any = faiss.downcast_VectorTransform(index.chain.at(0))
            opq.pq = words
        if recipe.nlist and not recipe.reduced:
            centroids, seconds = self._centroids(recipe)
            if recipe.rotation:
                rotation = index.chain.at(0)
                rotation.train(centroids)
                centroids = rotation.apply(centroids)
            faiss.extract_index_ivf(index).quantizer.add(centroids)  # train() now skips k-means
        if not recipe.nlist:
            index.hnsw.efConstruction = _EF_CONSTRUCTION
        start = time.process_time()
        index.train(self.base)
        index.add(self.base)
        return index, seconds + time.process_time() - start

    def _centroids(self, recipe: Recipe) -> tuple[Vectors, float]:
        """Run the k-means that an IVF index would, once for all the indexes that share it."""
        path = self._builds / f"centroids-{recipe.nlist}-{recipe.form}.npz"
        if not path.exists():
            centroids, seconds = self._train_centroids(recipe)
            with staged(path) as scratch:
                np.savez(scratch, centroids=centroids, seconds=seconds)
        with np.load(path) as saved:
            return saved["centroids"], float(saved["seconds"])

    def _train_centroids(self, recipe: Recipe) -> tuple[Vectors, float]:
        start = time.process_time()
        kmeans = faiss.Kmeans(self.data.dim, recipe.nlist, niter=10, spherical=recipe.form == "ip")
        kmeans.train(self.base)
        return np.asarray(kmeans.centroids), time.process_time() - start


def check_build() -> str:
    """Exit if this Faiss would be an unfairly slow peer; else describe it."""
    simd = faiss.SIMDConfig.get_level_name()
    if platform.machine() == "x86_64" and not simd.startswith("AVX"):
        sys.exit(f"Faiss runs at SIMD level {simd}, below AVX2: the comparison would be unfair")
    x = np.random.default_rng(0).random((2048, 1024), np.float32)
    flat = faiss.IndexFlatIP(x.shape[1])
    flat.add(x)
    y = x.T.copy()
    faiss_seconds = []
    numpy_seconds = []
    with threadpool_limits(1):
        for _ in range(3):
            start = time.process_time()
            flat.search(x, 1)
            faiss_seconds.append(time.process_time() - start)
            start = time.process_time()
            x @ y
            numpy_seconds.append(time.process_time() - start)
    gflop = 2 * len(x) * x.size / 1e9
    rate = gflop / min(faiss_seconds)
    reference = gflop / min(numpy_seconds)
    if rate < max(reference / 2, 15):
        sys.exit(
            f"Faiss's BLAS reaches only {rate:.0f} GFLOP/s (NumPy's: {reference:.0f}):"
            " set ADJOIN_BENCH_CORETYPE to an OpenBLAS kernel for this processor, such as Haswell"
        )
    return f"Faiss {faiss.__version__} ({simd}, BLAS at {rate:.0f} GFLOP/s)"
