"""Spells options as flags for the command line, and as fields for the worker."""

import csv
import difflib
import io
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from adjoin._inputs import Inputs, is_path
from adjoin.errors import OptionError

_NAME_LISTS = {"select", "key", "arrays", "vector_columns", "text_columns"}
_ROW_SETS = {"allow_rows", "block_rows"}


def given(options: Mapping[str, object], known: Any) -> dict[str, Any]:
    """Return the options that are set, all of which the TypedDict `known` must have."""
    for name in options.keys() - known.__optional_keys__:
        close = difflib.get_close_matches(name, known.__optional_keys__, 1)
        raise OptionError(f"unknown option {name!r}" + "".join(f": try {c!r}" for c in close))
    return {name: value for name, value in options.items() if value is not None}


def flags(options: Mapping[str, Any], inputs: Inputs) -> list[str]:
    """Spell options for the command line. Data in memory joins the inputs."""
    return [
        f"--{'param' if name == 'params' else name.rstrip('_').replace('_', '-')}={text}"
        for name, value in options.items()
        if value is not None and name != "progress"
        for text in _flag_values(name, value, inputs)
    ]


def _flag_values(name: str, value: Any, inputs: Inputs) -> list[str]:
    if name == "params":
        return [f"{key}={text}" for key, text in _params(value).items()]
    if name == "match":
        return _keys(value)
    if name in ("with_", "left_with"):
        return [inputs.source(value, name, as_columns=True)]
    if is_path(value):
        return [os.fsdecode(value)]
    if name in _ROW_SETS:
        return [inputs.text("\n".join(map(str, _row_ids(name, value))), name)]
    if name == "settings":
        return [inputs.text(json.dumps({"settings": value.get("settings", value)}), name)]
    if name.removeprefix("left_") in _NAME_LISTS:
        line = io.StringIO()
        csv.writer(line).writerow(value)
        return [line.getvalue().removesuffix("\r\n")]
    return [_text(value)]


def names_file(options: Mapping[str, Any]) -> bool:
    """Report whether an option names a file, which only the command line reads."""
    masks = (options.get(name) for name in _ROW_SETS)
    return any(map(is_path, masks)) or str(options.get("where")).startswith("@")


def fields(options: Mapping[str, Any]) -> dict[str, Any]:
    """Spell options for the worker, to mean what the flags would."""
    return {name: _field(name, value) for name, value in options.items()}


def _field(name: str, value: Any) -> object:
    if name == "params":
        return _params(value)
    if name in _ROW_SETS:
        return _row_ids(name, value)
    if name == "select":
        return next(csv.reader([value])) if isinstance(value, str) else list(value)
    return _plain(value)


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value


def _text(value: Any) -> str:
    value = _plain(value)
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _params(params: Mapping[str, object]) -> dict[str, str]:
    """Spell each value as text, which takes the type that the predicate needs."""
    texts = {}
    for name, value in params.items():
        if value is None or isinstance(value, bytes | Mapping):
            raise OptionError(f"${name} is {value!r}: use a number, string, boolean, time or list")
        if isinstance(value, Iterable) and not isinstance(value, str):
            texts[name] = json.dumps([_plain(item) for item in _items(value)], default=str)
        else:
            texts[name] = _text(value)
    return texts


def _items(values: Any) -> Iterable[Any]:
    return values.to_pylist() if hasattr(values, "to_pylist") else values  # type: ignore[no-any-return]


def _keys(match: Any) -> list[str]:
    if isinstance(match, str):
        return [match]
    keys = match.items() if isinstance(match, Mapping) else match
    return [key if isinstance(key, str) else "=".join(key) for key in keys]


def _row_ids(name: str, rows: Any) -> list[int]:
    ids = np.asarray(rows if hasattr(rows, "__array__") else list(rows))
    if ids.ndim != 1 or (ids.size and (ids.dtype.kind not in "iu" or ids.min() < 0)):
        raise OptionError(f"{name} takes row ids from 0; for a mask, give np.flatnonzero(mask)")
    return list(ids.tolist())
