"""Spells options as flags for the command line, and as fields for the worker."""

import csv
import difflib
import io
import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from adjoin._inputs import Inputs, is_path
from adjoin.errors import OptionError

_NAME_LISTS = {"select", "key", "arrays", "vector_columns", "text_columns"}
_SOURCES = {"with_", "left_with"}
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
        for text in _spelled(_flag_values, name, value, inputs)
    ]


def _spelled(spell: Callable[..., Any], name: str, value: Any, *rest: object) -> Any:
    try:
        return spell(name, value, *rest)
    except (TypeError, AttributeError, csv.Error) as error:
        if name in _SOURCES:
            raise  # perhaps from the user's own iterator
        raise OptionError(f"{name} cannot be this {type(value).__name__}: {error}") from None


def _flag_values(name: str, value: Any, inputs: Inputs) -> list[str]:
    if name == "params":
        return [f"{key}={text}" for key, text in _params(value).items()]
    if name == "match":
        return _keys(value)
    if name in _SOURCES:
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


def needs_flags(options: Mapping[str, Any]) -> bool:
    """Report whether an option names a file or is not finite, which the worker does not take."""
    if any(isinstance(v, float | np.floating) and not math.isfinite(v) for v in options.values()):
        return True
    masks = (options.get(name) for name in _ROW_SETS)
    return any(map(is_path, masks)) or str(options.get("where")).startswith("@")


def fields(options: Mapping[str, Any]) -> dict[str, Any]:
    """Spell options for the worker, to mean what the flags would."""
    return {name: _spelled(_field, name, value) for name, value in options.items()}


def _field(name: str, value: Any) -> object:
    if name == "params":
        return _params(value)
    if name in _ROW_SETS:
        return _row_ids(name, value)
    if name == "select":
        return next(csv.reader([value])) if isinstance(value, str) else list(value)
    return _plain(value)


def _plain(value: Any) -> Any:
    if isinstance(value, pa.Scalar):
        return value.as_py()
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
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
        if _missing(value) or isinstance(value, bytes | Mapping):
            raise OptionError(f"${name} is {value!r}: use a number, string, boolean, time or list")
        if isinstance(_plain(value), Iterable) and not isinstance(_plain(value), str):
            items = list(_items(value))
            for item in items:
                if item is not None and (_missing(item) or isinstance(item, bytes)):
                    raise OptionError(f"${name} holds {item!r}: drop it from the list")
            texts[name] = json.dumps([_plain(item) for item in items], default=str)
        else:
            texts[name] = _text(value)
    return texts


def _missing(value: Any) -> bool:
    """Recognise None, NaN, NaT and pandas.NA, whose text would pass for a string."""
    if isinstance(value, np.datetime64):
        return bool(np.isnat(value))
    value = _plain(value)
    nan = isinstance(value, float) and math.isnan(value)
    return nan or value is None or type(value).__name__ in ("NAType", "NaTType")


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
