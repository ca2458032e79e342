"""NumPy arrays and CPU tensors as the library takes them: the caller's own memory wherever it can be."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from ._core import InputError

if TYPE_CHECKING:
    from ._types import Array, Rows


def is_tensor(x: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def is_frame(x: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(x, (pandas.DataFrame, pandas.Series))


def is_records(x: object) -> bool:
    return getattr(getattr(x, "dtype", None), "names", None) is not None


def as_array(x: Rows) -> Array:
    if is_tensor(x):
        return _tensor_memory(x)
    import numpy as np

    if type(x) is np.ndarray and x.dtype.char in "fdlB" and x.dtype.isnative and x.flags.aligned:
        return x
    array = np.ma.filled(x.astype(float), np.nan) if isinstance(x, np.ma.MaskedArray) else np.asarray(x)
    if array.dtype.kind not in "fiub":
        what = f"an array of {array.dtype}" if array.ndim else type(x).__name__
        raise InputError(f"{what} does not hold real numbers.\n  Give a dense array, or a table as a DataFrame.")
    return np.require(array, np.float64 if array.itemsize > 8 else array.dtype.newbyteorder("="), "A")


def flat(array: Array) -> Array:
    """With any axes after the first flattened."""
    return array if array.ndim in (1, 2) else array.reshape(len(array) if array.ndim else 1, -1 if array.size else 0)


def as_rows(x: Rows) -> Array:
    return flat(as_array(x))


def column_names(x: Rows) -> list[str]:
    return [str(label) for label in x.axes[-1]] if is_frame(x) else []


def require_order(x: Rows, names: list[str]) -> None:
    """For calls that take columns by position, and so would silently swap those of a DataFrame."""
    if names and (found := column_names(x)) != names and not set(found).isdisjoint(names):
        raise InputError(f"the columns are {found}, where {names} are needed.\n  Select those, in that order.")


def like(array: Array, example: object) -> Rows:
    """A tensor on the same memory if `example` is a tensor."""
    return sys.modules["torch"].from_numpy(array) if is_tensor(example) else array


def _tensor_memory(tensor: Rows) -> Array:
    if not tensor.is_cpu:
        raise InputError(f"the tensor is on {tensor.device}.\n  Give tensor.cpu().")
    if tensor.dtype is sys.modules["torch"].bfloat16:
        tensor = tensor.float()
    array: Array = (tensor.detach() if tensor.requires_grad else tensor).numpy()
    return array
