"""DataFrames to the library's columns and back, with their dtypes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import _core, _tables

if TYPE_CHECKING:
    from collections.abc import Sequence

    from ._tables import Cells
    from ._types import Array, Rows

    #: A column's `label`, its `dtype`, what it `holds`, and for categories those and whether they are `ordered`.
    Spec = dict[str, Any]

_BY_DTYPE_KIND = {"b": "boolean", "i": "number", "u": "number", "f": "number", "M": "moment", "m": "duration"}
_BY_OBJECTS = {"boolean": "boolean", "date": "day", "datetime": "moment"} | dict.fromkeys(
    ("integer", "floating", "mixed-integer-float", "decimal"), "number"
)


def _columns(frame: pd.DataFrame) -> list[tuple[Any, Any]]:
    return list((frame.to_frame() if isinstance(frame, pd.Series) else frame).items())


def _holds(series: pd.Series) -> str:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return "category"
    if series.dtype.kind == "c":
        raise _core.InputError(f'column "{series.name}" holds complex numbers.\n  Split it into two real columns.')
    if series.dtype == object:
        return _BY_OBJECTS.get(pd.api.types.infer_dtype(series), "text")
    return _BY_DTYPE_KIND.get(series.dtype.kind, "text")


def _describe(label: object, series: pd.Series) -> Spec:
    spec = {"label": label, "dtype": str(series.dtype), "holds": _holds(series)}
    spec["floating"] = spec["dtype"] if series.dtype.kind == "f" else "float64"
    if spec["holds"] == "category":
        spec |= {"categories": series.cat.categories.tolist(), "ordered": bool(series.cat.ordered)}
    return spec


def describe(frame: pd.DataFrame) -> list[Spec]:
    return [_describe(label, series) for label, series in _columns(frame)]


def without_rare_categories(specs: Sequence[Spec], formats: Sequence[_core.ColumnFormat]) -> list[Spec]:
    kept = [dict(spec) for spec in specs]
    for spec, form in zip(kept, formats, strict=False):
        if spec["holds"] == "category":
            learnt = {*form.words, form.missing}
            spec["categories"] = [category for category in spec["categories"] if str(category) in learnt]
    return kept


def _spell_moments(series: pd.Series) -> tuple[Array, list[str]]:
    """ISO 8601 by the local clock, with no more digits than the column needs."""
    places, distinct = pd.factorize(pd.DatetimeIndex(series).tz_localize(None))
    if len(distinct) and not 1000 <= distinct.year.min() <= distinct.year.max() <= 9999:
        raise _core.InputError(f'column "{series.name}" leaves the years 1000 to 9999.\n  Give it as numbers.')
    moments = distinct.to_numpy()
    unit = next((unit for unit in ("D", "s", "ms") if (moments.astype(f"M8[{unit}]") == moments).all()), "us")
    return places, moments.astype(f"M8[{unit}]").astype(str).tolist()


def _encode(series: pd.Series, holds: str) -> tuple[Array, list[str] | None]:
    if holds == "category":
        return series.cat.codes.to_numpy(), [str(category) for category in series.cat.categories]
    if holds in ("moment", "day"):
        return _spell_moments(series)
    if holds == "duration":
        return series.dt.total_seconds().to_numpy(float, na_value=np.nan), None
    if holds == "text":
        places, distinct = pd.factorize(series)
        return places, [str(word) for word in distinct]
    native = isinstance(series.dtype, np.dtype) and series.dtype.kind != "O" and series.dtype.isnative
    numbers = series.to_numpy() if native else series.astype("Float64").to_numpy(float, na_value=np.nan)
    return numbers, ["False", "True"] if holds == "boolean" else None


def to_data(frame: pd.DataFrame, name: str) -> _core.Data:
    columns = []
    for label, series in _columns(frame):
        holds = _holds(series)
        columns.append((str(label), *_encode(series, holds), holds == "category"))
    return _core.column_data(columns, name)


def _from_numbers(numbers: Array, spec: Spec) -> Rows:
    """Moments and durations are in seconds."""
    dtype = pd.api.types.pandas_dtype(spec["dtype"])
    if spec["holds"] in ("moment", "day", "duration"):
        microseconds = np.where(np.isnan(numbers), np.iinfo(np.int64).min, np.round(numbers * 1e6)).astype(np.int64)
        return _from_times(pd.Series(microseconds.view("m8[us]" if spec["holds"] == "duration" else "M8[us]")), spec)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype.type)
        numbers = np.clip(np.round(numbers), limits.min, np.nextafter(limits.max + 1.0, 0) // 1)
        if isinstance(dtype, np.dtype) and np.isnan(numbers).any():
            return numbers
    return pd.Series(numbers).astype(dtype)


def _from_times(series: pd.Series, spec: Spec) -> Rows:
    dtype = pd.api.types.pandas_dtype(spec["dtype"])
    if spec["holds"] == "day":
        return series.dt.date
    if zone := getattr(dtype, "tz", None):
        series = series.dt.tz_localize(zone, ambiguous=np.ones(len(series), bool), nonexistent="shift_forward")
    return series.astype(dtype)


def _from_cells(cells: Cells, spec: Spec) -> Rows:
    words, places = cells
    if spec["holds"] in ("number", "duration"):
        return _from_numbers(_tables.parse_numbers(cells), spec)
    if spec["holds"] in ("moment", "day"):
        moments = np.array(words, dtype="M8[us]")
        return _from_times(pd.Series(moments[places]), spec)
    if spec["holds"] == "category":
        known = {str(category): category for category in spec["categories"]}
        known |= {word: word for word in words if word and word not in known}
        code_of = {word: code for code, word in enumerate(known)}
        codes = np.array([code_of.get(word, -1) for word in words], dtype=np.int64)[places]
        return pd.Categorical.from_codes(codes, list(known.values()), spec["ordered"])
    values: list[Any] = [(word == "True" if spec["holds"] == "boolean" else word) if word else None for word in words]
    return pd.Series(values, dtype=spec["dtype"]).take(places).reset_index(drop=True)


def _restore_column(values: Array, form: _core.ColumnFormat | None, spec: Spec | None) -> Rows:
    if spec is None:
        return values
    if form is None or (spec["holds"] in ("number", "duration") and _tables.holds_numbers(form)):
        return _from_numbers(values, spec)
    if spec["holds"] in ("moment", "day") and form.type == "date":
        return _from_numbers(values, spec)
    return _from_cells(_tables.spell(values, form), spec)


def _assemble(columns: Sequence[Any], labels: Sequence[Any]) -> pd.DataFrame:
    # JSON has turned the tuples of a MultiIndex into lists.
    labels = [tuple(label) if isinstance(label, list) else label for label in labels]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(pd.Index(labels), axis=1)


def restore(
    values: Array, names: Sequence[str], formats: Sequence[_core.ColumnFormat], specs: Sequence[Spec]
) -> pd.DataFrame:
    """Rows in frames get an index of (frame, row)."""
    rows = values.reshape(-1, values.shape[-1])
    spelled = [str(tuple(spec["label"]) if isinstance(spec["label"], list) else spec["label"]) for spec in specs]
    names = names or spelled
    by_name = dict(zip(spelled, specs, strict=True))
    matched = list(specs) if list(names) == spelled else [by_name.get(name) for name in names]
    columns = [_restore_column(rows[:, j], formats[j] if formats else None, spec) for j, spec in enumerate(matched)]
    frame = _assemble(columns, [spec["label"] if spec else name for name, spec in zip(names, matched, strict=True)])
    if values.ndim == 3:
        frame.index = pd.MultiIndex.from_product(map(range, values.shape[:2]), names=["frame", "row"])
    return frame


def fill_gaps(frame: pd.DataFrame, columns: Sequence[Cells], learnt: Sequence[Spec]) -> pd.DataFrame:
    """`frame`, once for each pass that `columns` holds, with the cells that the library has filled."""
    passes = len(columns[0][1]) // len(frame)
    usual = {str(spec["label"]): spec for spec in learnt}
    filled = []
    for (label, series), cells in zip(_columns(frame), columns, strict=True):
        given = pd.concat([series] * passes, ignore_index=True)
        spec = _describe(label, series)
        if series.isna().all():
            # Such a column has no dtype of its own to speak of.
            filled.append(_from_cells(cells, usual.get(str(label), {"holds": "text", "dtype": "object"})))
        elif spec["holds"] == "category":
            filled.append(_from_cells(cells, spec))
        elif spec["holds"] == "text":
            # A word such as "?" is a gap too, and a cell that stays keeps its own object.
            drawn = _from_cells(cells, spec)
            filled.append(given.where(given.notna() & (given.map(str) == drawn.map(str)), drawn))
        else:
            filled.append(given.where(given.notna(), _from_cells(cells, spec)) if series.hasnans else given)
    result = _assemble(filled, [label for label, _ in _columns(frame)])
    return result.set_axis(frame.index.take(np.tile(np.arange(len(frame)), passes)))
