"""Sentence embeddings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from harness import mpnet
from harness.vectors import Ids, Vectors, list_column, normalised, read_vectors
from harness.workspace import ROOT, log, staged

_BATCH_TOKENS = 1024
_PART_TEXTS = 50_000

Encoder = Callable[[Ids], Vectors]  # from rows of tokens to a vector for each token


@dataclass(frozen=True)
class Model:
    """A repository on Hugging Face, its file of weights, and how to run that."""

    repository: str
    weights: str
    load: Callable[[str], Encoder]

    def download(self, name: str) -> str:
        """Return the path of one of its files."""
        return str(hf_hub_download(self.repository, name, cache_dir=ROOT / "downloads/models"))


def _onnx(path: str) -> Encoder:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def encode(ids: Ids) -> Vectors:
        masks = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(session.run(None, {"input_ids": ids, **masks})[0])

    return encode


# sentence-transformers/all-MiniLM-L6-v2 as ONNX
MINILM = Model("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", _onnx)
MPNET = Model("sentence-transformers/all-mpnet-base-v2", "model.safetensors", mpnet.Encoder)


def embed(texts: Sequence[str], model: Model = MINILM) -> Vectors:
    """Return a mean-pooled unit vector for each text."""
    tokenizer = Tokenizer.from_file(model.download("tokenizer.json"))
    tokenizer.padding = None
    split = tokenizer.compile()
    encode = model.load(model.download(model.weights))
    tokens = [split.encode(text).ids for text in texts]
    pooled = []
    for done, rows in enumerate(batches := _batches(tokens)):
        if done % 100 == 0:
            log(f"embedding batch {done + 1} of {len(batches)}")
        pooled.append(encode(np.array([tokens[row] for row in rows], np.int64)).mean(axis=1))
    return normalised(np.concatenate(pooled)[np.argsort(np.concatenate(batches))])


def embed_in_parts(texts: Sequence[str], folder: Path) -> Vectors:
    """Embed many texts. Each part is kept beside its texts, so a run that was cut off resumes."""
    parts = []
    for first in range(0, len(texts), _PART_TEXTS):
        file = folder / f"{first:07}.parquet"
        if not file.exists():
            log(f"embedding from text {first} of {len(texts)}")
            part = texts[first : first + _PART_TEXTS]
            with staged(file) as scratch:
                pq.write_table(pa.table({"text": part, "emb": list_column(embed(part))}), scratch)
        parts.append(read_vectors(file))
    return np.concatenate(parts)


def _batches(tokens: list[list[int]]) -> list[list[int]]:
    """Group rows of equal length, so that no time goes on padding."""
    lengths = [len(row) for row in tokens]
    order = sorted(range(len(tokens)), key=lengths.__getitem__)
    batches = []
    for length, group in groupby(order, lengths.__getitem__):
        rows = list(group)
        size = max(_BATCH_TOKENS // length, 1)
        batches += [rows[i : i + size] for i in range(0, len(rows), size)]
    return batches
