"""What kind of thing went in, so that the same kind comes out."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._arrays import as_array, is_frame, is_records, is_tensor, like
from ._calls import is_path

if TYPE_CHECKING:
    from collections.abc import Sequence

    from ._types import Array, Rows

_ANNOTATION = '{"python":'


def _is_installed(library: str) -> bool:
    """A model that was trained on tensors or a DataFrame gives arrays where their library is missing."""
    try:
        __import__(library)
    except ImportError:
        return False
    return True


class Kind(NamedTuple):
    """The default is what a file gives: float64 arrays, and DataFrames for a table."""

    library: str = "numpy"
    f32: bool = False
    #: Of one row, unless that is a vector.
    shape: Sequence[int] | None = None
    #: A DataFrame's, as `_frames.describe` gives them.
    columns: Sequence[dict[str, Any]] = ()
    #: A table that came as an array leaves as one.
    from_array: bool = False

    @staticmethod
    def of(x: Rows) -> Kind:
        if is_path(x) or isinstance(x, _core.Data) or is_records(x):
            return Kind()
        if is_frame(x):
            from . import _frames

            return Kind("pandas", columns=_frames.describe(x))
        array = as_array(x)
        shape = None if array.ndim == 2 else list(array.shape[1:])
        return Kind("torch" if is_tensor(x) else "numpy", array.dtype.char in "ef", shape, from_array=True)

    @staticmethod
    def of_model(flow: _core.Flow) -> Kind:
        if not flow.annotation().startswith(_ANNOTATION):
            return Kind()
        import json

        return Kind(**json.loads(flow.annotation())["python"])

    @staticmethod
    def one_a_row(values: Array, example: Rows) -> Rows:
        """An array, a tensor or a Series, after the rows that the values belong to."""
        return sys.modules["pandas"].Series(values, index=example.index) if is_frame(example) else like(values, example)

    def learnt_by(self, flow: _core.Flow) -> Kind:
        """Without the categories that the model left out, such as names, which a dtype would give away."""
        if not self.columns:
            return self
        from . import _frames

        return self._replace(columns=_frames.without_rare_categories(self.columns, flow.formats()))

    def annotate(self, flow: _core.Flow) -> _core.Flow:
        """Records the kind in the model, unless it is what the model would give anyway."""
        if self._replace(from_array=self.from_array and flow.is_table()) == Kind():
            return flow
        import json

        return flow.annotated(json.dumps({"python": self._asdict()}, default=str))

    def restore(self, values: Array, names: Sequence[str], formats: Sequence[_core.ColumnFormat] = ()) -> Rows:
        """Turns the library's rows, which may come in frames, into this kind."""
        if self.library == "pandas" and _is_installed("pandas"):
            from . import _frames

            return _frames.restore(values, names, formats, self.columns)
        if formats:
            from . import _tables

            if not self.from_array:
                return _tables.plain_table(list(map(_tables.plain_column, values.T, formats)), names)
            values = _tables.as_numbers(values, formats)
        return self.wrap(self._reshape(values))

    def unrounded(self) -> Kind:
        """For results that lie between the values of a column of integers."""
        if not self.columns:
            return self
        return self._replace(columns=[column | {"dtype": column["floating"]} for column in self.columns])

    def wrap(self, values: Array) -> Rows:
        tensor = self.library == "torch" and _is_installed("torch")
        return sys.modules["torch"].from_numpy(values) if tensor else values

    def _reshape(self, values: Array) -> Array:
        if self.shape is None:
            return values
        if values.dtype.char != "B":
            fits = values.shape[-1] == math.prod(self.shape)
            return values.reshape(*values.shape[:-1], *self.shape) if fits else values
        if len(self.shape) == 2:
            return values[..., 0]
        channels = values.shape[-1]
        return values.swapaxes(-1, -2).swapaxes(-2, -3) if self.shape[0] == channels != self.shape[-1] else values
