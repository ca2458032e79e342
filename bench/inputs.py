"""Hands arrays to a benchmark program, so that it and its peer work on the same numbers."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike


@contextmanager
def shared_inputs(**arrays: ArrayLike) -> Iterator[Path]:
    """Within the block, `shared_input` in inputs.hpp finds each array by its name. Gives their folder."""
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.save(Path(folder) / name, np.atleast_2d(array))
        os.environ["RECTIFLOW_BENCH_INPUTS"] = folder
        yield Path(folder)
