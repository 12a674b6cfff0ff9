"""The vectors and class labels of each data set."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness import dictionaries, packages, wordnet
from harness.embed import MINILM, MPNET, embed, embed_in_parts
from harness.vectors import Labels, Metric, Vectors, cluster_labels
from harness.workspace import ROOT

_CLASSES = 10
_TERMS = 110_000
_PHRASES = 1_010_000


@dataclass(frozen=True)
class Source:
    """A metric, and a function that returns all rows, queries included."""

    metric: Metric
    load: Callable[[], tuple[Vectors, Labels]]


def _fashion() -> tuple[Vectors, Labels]:
    folder = packages.debian("dataset-fashion-mnist") / "usr/share/datasets/fashion-mnist"

    def read(kind: str, header: int) -> NDArray[np.uint8]:
        files = [folder / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
        payload = b"".join(gzip.decompress(file.read_bytes())[header:] for file in files)
        return np.frombuffer(payload, np.uint8)

    images = read("images-idx3", 16).reshape(-1, 28 * 28)
    return images.astype(np.float32), read("labels-idx1", 8).astype(np.int32)


def _words() -> tuple[Vectors, Labels]:
    (file,) = packages.conda_forge("spacy-model-en_core_web_lg", "3.8.0").rglob("vocab/vectors")
    vectors = np.load(file)
    vectors = vectors[vectors.any(axis=1)]  # a zero vector has no cosine
    return vectors, cluster_labels(vectors, _CLASSES, seed=1)


def _glosses() -> tuple[Vectors, Labels]:
    vectors = embed([synset.definition for synset in wordnet.synsets()])
    return vectors, cluster_labels(vectors, _CLASSES, seed=1)


def _terms() -> tuple[Vectors, Labels]:
    terms = sorted({word.lower() for synset in wordnet.synsets() for word in synset.words})
    chosen = np.sort(np.random.default_rng(0).permutation(len(terms))[:_TERMS])
    vectors = embed([terms[i] for i in chosen], MPNET)
    return vectors, cluster_labels(vectors, _CLASSES, seed=1)


def _shuffled(texts: set[str]) -> list[str]:
    ordered = sorted(texts)
    return [ordered[i] for i in np.random.default_rng(0).permutation(len(ordered))]


def _phrases() -> tuple[Vectors, Labels]:
    texts = dictionaries.clauses_of("gcide") | dictionaries.ding_phrases()
    for synset in wordnet.synsets():
        texts |= {text.lower() for text in (synset.definition, *synset.words, *synset.examples)}
    technical = dictionaries.clauses_of("foldoc") - texts  # only to fill up the count
    phrases = (_shuffled(texts) + _shuffled(technical))[:_PHRASES]
    vectors = embed_in_parts(phrases, ROOT / "embedded/phrases")
    return vectors, cluster_labels(vectors, _CLASSES, seed=1)


def example_sentences(first: int, end: int, rows: str) -> Vectors:
    """Return WordNet's sentences as queries for terms or glosses, whose rows they are unlike."""
    sentences = _shuffled({text for synset in wordnet.synsets() for text in synset.examples})
    return embed(sentences[first:end], {"terms": MPNET, "glosses": MINILM}[rows])


SOURCES = {
    "fashion": Source("l2", _fashion),
    "words": Source("cosine", _words),
    "glosses": Source("cosine", _glosses),
    "terms": Source("cosine", _terms),
    "phrases": Source("cosine", _phrases),
}
