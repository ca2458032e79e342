"""What every call shares: its data, its other inputs, its output file and its progress."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from . import _core
from ._arrays import as_array, is_frame, is_records
from ._core import InputError

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Literal

    from ._types import File, Rows, Shown

Function = TypeVar("Function")
_OPTION_TABLES = _core.option_tables()


class Progress(NamedTuple):
    """What a `progress` callable is given, up to ten times a second. Raising from it stops the work."""

    activity: str
    done: int
    total: int
    loss: float | None
    held_out_loss: float | None


def takes(table: str) -> Callable[[Function], Function]:
    """Ends the docstring with one of the library's option tables."""

    def document(function: Function) -> Function:
        lines = [f"    {keyword}: {form}\n        {text}." for keyword, form, text in _OPTION_TABLES[table]]
        first, *rest = (function.__doc__ or "").rstrip().split("\n")
        margin = min((len(line) - len(line.lstrip()) for line in rest if line), default=0)
        function.__doc__ = "\n".join([first, *(line[margin:] for line in rest), "", "Options:", *lines])
        return function

    return document


def is_path(x: object) -> bool:
    return isinstance(x, str) or hasattr(x, "__fspath__")


def read(
    path: File,
    *,
    header: bool | None = None,
    decimal: Literal["point", "comma"] | None = None,
    size: int | None = None,
) -> _core.Data:
    """Reads a data file once, for use in any number of calls.

    `header` and `decimal` settle what is otherwise found from the text, and `size` brings images to size x size.
    """
    if decimal not in (None, "point", "comma"):
        raise InputError(f"decimal cannot be {decimal!r}.\n  Give 'point' or 'comma'.")
    call = Call(size=size)
    call.reading.header = header
    call.reading.decimal_comma = None if decimal is None else decimal == "comma"
    return call.data(path, "the data")


class Call:
    """Turns the arguments of one call into the library's."""

    def __init__(
        self,
        flow: _core.Flow | None = None,
        progress: Shown = False,
        output: File | None = None,
        size: int | None = None,
    ) -> None:
        self.reading = _core.ReadOptions() if flow is None else flow.read_options()
        if size is not None:
            self.reading.size = count(size, "size")
        self.flow = flow
        self.progress = progress
        self.output = output
        #: Whether an array may have gaps.
        self.table = flow is not None and flow.is_table()

    def data(self, rows: Rows, name: str) -> _core.Data:
        if isinstance(rows, _core.Data):
            self._refuse_output(rows.name)
        data = rows if isinstance(rows, _core.Data) else self._convert(rows, name)
        self.reading.match(data)
        if self.progress is True:
            for note in data.notes:
                print(note, file=sys.stderr)
        return data

    def inputs(
        self,
        rows: _core.Data | None = None,
        labels: Rows = None,
        label: object = None,
        where: Mapping[Any, object] | None = None,
        **sets: Rows,
    ) -> _core.Inputs:
        """`rows` are those that the labels belong to, and `sets` are `source`, `data` and `given`."""
        inputs = _core.Inputs()
        for name, value in sets.items():
            if value is not None:
                setattr(inputs, name, self.data(value, name))
        if labels is not None:
            inputs.labels = self._labels(labels, rows)
        if label is not None:
            inputs.label = class_name(label)
        if where is not None:
            if not hasattr(where, "items"):
                raise InputError(f"where cannot be {where!r}.\n  Give a dict, such as {{'age': 30}}.")
            inputs.where = [f"{column}={'' if value is None else value}" for column, value in where.items()]
        return inputs

    def _convert(self, rows: Rows, name: str) -> _core.Data:
        if is_path(rows):
            self._refuse_output(rows)
            if _core.Flow.is_model_file(rows):
                raise InputError(f"{rows} is a model, where data is needed.\n  Open it with rectiflow.load.")
            return _core.read_data(rows, self.reading)
        if is_frame(rows):
            from . import _frames

            return _frames.to_data(rows, name)
        if is_records(rows):
            from . import _tables

            return _tables.to_data(rows, name)
        array = as_array(rows)
        if self.table and array.ndim in (1, 2) and array.size:
            return _core.column_data([("", column, None, False) for column in array.reshape(len(array), -1).T], name)
        if not array.flags.c_contiguous and (array.ndim > 2 or self.reading.wants_images):
            array = array.copy()
        return _core.array_data(array, name, self.reading)

    def _labels(self, labels: Rows, rows: _core.Data | None) -> _core.Labels:
        if not is_path(labels):
            if getattr(labels, "shape", ())[1:] == (1,):
                labels = labels.squeeze(1)
            return _core.make_labels(list(map(class_name, labels.tolist() if hasattr(labels, "tolist") else labels)))
        if labels == "folders":
            if rows is None or rows.folders is None:
                raise InputError("not every image lies in a sub-folder.\n  Sort them by class, or give their labels.")
            return rows.folders
        self._refuse_output(labels)
        if rows is None and self.flow is not None:
            return _core.labels_of_classes(labels, self.flow.classes())
        return _core.labels_for_rows(labels, cast(_core.Data, rows))

    def _refuse_output(self, path: File) -> None:
        output = self.output
        if output is not None and os.path.exists(output) and os.path.exists(path) and os.path.samefile(path, output):
            raise InputError(f"{path} is both an input and the output.\n  Give the output another name.")


def class_name(label: object) -> str:
    if hasattr(label, "squeeze"):
        label = label.squeeze().tolist()
    if (
        label is None
        or isinstance(label, list)
        or (str(label) in ("nan", "NaT", "<NA>") and not isinstance(label, str))
    ):
        raise InputError(f"{label} is not the name of a class.\n  Give one number or word for each row.")
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def count(value: float, name: str, least: int = 1) -> int:
    if not least <= value <= 2**40 or value != int(value):
        raise InputError(f"{name} cannot be {value}.\n  Give a whole number from {least} to {2**40}.")
    return int(value)
