from collections.abc import Callable
from os import PathLike
from typing import Any, TypeAlias

from numpy.typing import NDArray

from ._calls import Progress
from ._options import RetrainingOptions

Array: TypeAlias = NDArray[Any]
File: TypeAlias = str | PathLike[str]
#: A path, `Data`, a DataFrame, a CPU tensor, or anything that NumPy makes an array of.
Rows: TypeAlias = Any
Shown: TypeAlias = bool | Callable[[Progress], object]

class Retraining(RetrainingOptions, total=False):
    source: Rows
    data: Rows
    given: Rows
    output: File | None
    resume: bool
    preview: File | None
    progress: Shown
