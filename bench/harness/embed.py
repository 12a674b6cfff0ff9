"""Sentence embeddings from all-MiniLM-L6-v2."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from harness.vectors import Vectors, normalised
from harness.workspace import ROOT, log

_EXPORT = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers/all-MiniLM-L6-v2 as ONNX
_DIM = 384
_BATCH = 32


def embed(texts: Sequence[str]) -> Vectors:
    """Return a mean-pooled unit vector for each text."""
    tokenizer = Tokenizer.from_file(_download("tokenizer.json"))
    tokenizer.padding = None
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = onnxruntime.InferenceSession(
        _download("onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
    )
    encoder = tokenizer.compile()
    tokens = [encoder.encode(text).ids for text in texts]
    pooled = np.empty((len(texts), _DIM), np.float32)
    for done, rows in enumerate(batches := _batches(tokens)):
        if done % 500 == 0:
            log(f"embedding batch {done + 1} of {len(batches)}")
        ids = np.array([tokens[row] for row in rows], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        pooled[rows] = model.run(None, inputs)[0].mean(axis=1)
    return normalised(pooled)


def _batches(tokens: list[list[int]]) -> list[list[int]]:
    """Group rows of equal length, so that no time goes on padding."""
    lengths = [len(row) for row in tokens]
    order = sorted(range(len(tokens)), key=lengths.__getitem__)
    groups = [list(rows) for _, rows in groupby(order, lengths.__getitem__)]
    return [rows[i : i + _BATCH] for rows in groups for i in range(0, len(rows), _BATCH)]


def _download(name: str) -> str:
    return str(hf_hub_download(_EXPORT, name, cache_dir=ROOT / "downloads/models"))
