"""Paths, the exact field and the solvers, for a network and a training loop of your own."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from . import _core
from ._arrays import as_array, as_rows, column_names, flat, is_tensor, like, require_order
from ._calls import Call, count, takes

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Unpack

    from ._options import ExactFieldOptions, PathOptions, SolverOptions
    from ._types import Array, Rows


def _times(t: Rows) -> Array | float:
    return t if isinstance(t, float) else as_array(t).reshape(-1)


@takes("Path")
class Path:
    """A conditional path, which turns pairs of rows into training examples. Each call has fresh random numbers.

    A pickled or copied path starts its random numbers again.
    """

    __module__ = "rectiflow"

    def __init__(self, **options: Unpack[PathOptions]) -> None:
        self._sampler = _core.PathSampler(options)
        self._options = options

    def __getstate__(self) -> tuple[PathOptions]:
        return (self._options,)

    def __setstate__(self, state: tuple[PathOptions]) -> None:
        Path.__init__(self, **state[0])

    def sample(self, x0: Rows, x1: Rows, t: Rows = None) -> tuple[Any, Any, Any]:
        """The time, the point x_t and the regression target for each pair, of the kind and shape of `x1`.

        `x0` may be None for N(0, I); a one-sided path takes it as its noise. Times are drawn unless `t` gives one, or
        one a row. No gradient flows back to the ends.
        """
        tensors = is_tensor(x1)
        if not tensors:
            require_order(x0, column_names(x1))
        array = as_array(x1)
        draw = self._sampler.draw_f32 if array.dtype.char in "ef" else self._sampler.draw_f64
        times, x, target = draw(None if x0 is None else as_rows(x0), flat(array), None if t is None else _times(t))
        if array.ndim != 2:
            x, target = x.reshape(array.shape), target.reshape(array.shape)
        if not tensors:
            return times, x, target
        tensor = sys.modules["torch"].from_numpy
        return tensor(times), tensor(x), tensor(target)


@takes("ExactField")
class ExactField:
    """The marginal field of a data set: what training would learn if it were perfect. It copies the rows.

    `source` lists the start of each row's pair, in place of Gaussian noise. Each method takes points and a time, or a
    time for each point, and gives the same kind back. Calling it gives the velocity, so `solve` can follow it.
    """

    __module__ = "rectiflow"

    def __init__(self, data: Rows, source: Rows = None, **options: Unpack[ExactFieldOptions]) -> None:
        call = Call()
        call.reading.points = True
        starts = None if source is None else call.data(source, "the source")
        rows = call.data(data, "the data")
        self._names = rows.columns
        require_order(source, self._names)
        self._field = _core.ExactField(rows, starts, options)

    def __call__(self, x: Rows, t: Rows) -> Rows:
        return self.velocity(x, t)

    def velocity(self, x: Rows, t: Rows) -> Rows:
        """u_t(x)."""
        return self._evaluate("velocity", x, t)

    def score(self, x: Rows, t: Rows) -> Rows:
        """The gradient of log p_t(x)."""
        return self._evaluate("score", x, t)

    def log_density(self, x: Rows, t: Rows) -> Rows:
        """log p_t(x)."""
        return self._evaluate("log_density", x, t)

    def divergence(self, x: Rows, t: Rows) -> Rows:
        """The trace of du/dx."""
        return self._evaluate("divergence", x, t)

    def weights(self, x: Rows, t: Rows) -> Rows:
        """The posterior probability of each data row, shaped (points, rows)."""
        return self._evaluate("weights", x, t)

    def _evaluate(self, what: str, x: Rows, t: Rows) -> Rows:
        require_order(x, self._names)
        points = as_array(x)
        values = self._field.evaluate(what, flat(points), _times(t))
        if what in ("velocity", "score"):
            values = values.reshape(points.shape)
        return like(values.astype("f") if points.dtype.char in "ef" else values, x)


class _OwnField:
    """Shows the caller's function rows of the kind and shape that it started from."""

    def __init__(self, velocity: Callable[..., Any], x: Rows, given: Rows) -> None:
        self.function, self.example, self.given = velocity, x, given
        self.array = as_array(x)
        self.f32 = self.array.dtype.char in "ef"
        if given is not None and len(given) != len(self.array):
            raise _core.InputError(f"given has {len(given)} rows and x has {len(self.array)}.\n  Give one for each.")

    def shaped(self, rows: Array) -> Rows:
        return like(rows.reshape(*rows.shape[:-1], *self.array.shape[1:]), self.example)

    def call(self, x: Rows, t: Array, origin: Array | None) -> Rows:
        if self.given is None:
            return self.function(x, like(t, x))
        return self.function(x, like(t, x), self.given if origin is None else self.given[like(origin, self.given)])

    def velocity(self, x: Array, t: Array, origin: Array | None) -> Array:
        if not is_tensor(self.example):
            return as_rows(self.call(self.shaped(x), t, origin))
        with sys.modules["torch"].no_grad():
            return as_rows(self.call(self.shaped(x), t, origin))

    def pull_back(self, x: Array, t: Array, origin: Array | None, direction: Array) -> tuple[Array, Array]:
        """A trace needs only u . J u, so the product with the transpose serves, and every layer has that."""
        torch = sys.modules["torch"]
        with torch.enable_grad():
            point = self.shaped(x).requires_grad_()
            velocity = self.call(point, t, origin)
            if not velocity.requires_grad:
                raise _core.InputError("autograd cannot follow the velocity back to x.\n  Do not detach it.")
            (product,) = torch.autograd.grad(velocity, point, self.shaped(direction).to(velocity.dtype))
        return as_rows(velocity), as_rows(product)


@takes("Solver")
def solve(
    velocity: Callable[..., Any],
    x: Rows,
    *,
    from_: float = 0.0,
    to: float = 1.0,
    frames: int | None = None,
    given: Rows = None,
    path: Path | None = None,
    **options: Unpack[SolverOptions],
) -> Rows:
    """Moves each row of `x` along `velocity(x, t)`, which is shown the kind of `x` and one time a row.

    dopri5 steps each row on its own and shows only those still under way, so pass what belongs to a row as `given`:
    the function is then called as `velocity(x, t, given)`. `frames` adds a first axis with the rows at that many evenly
    spaced times, ends included. The stochastic solver needs the `path` that the field was trained on.
    """
    own = _OwnField(velocity, x, given)
    journey = _core.Journey(from_, to, frames and count(frames, "frames"))
    sampler = None if path is None else path._sampler
    return own.shaped(_core.solve(own.velocity, flat(own.array), journey, sampler, options, own.f32))


@takes("Solver")
def solve_with_density(
    velocity: Callable[..., Any],
    x: Rows,
    *,
    from_: float = 0.0,
    to: float = 1.0,
    given: Rows = None,
    **options: Unpack[SolverOptions],
) -> tuple[Any, Any, Any]:
    """As `solve`, and gives the end, log p_to(end) - log p_from(x), and that change's standard error.

    Tensors are differentiated by autograd, and arrays by central differences in float64.
    """
    own = _OwnField(velocity, x, given)
    jvp: Callable[..., tuple[Array, Array]] | None = own.pull_back if is_tensor(x) else None
    if isinstance(velocity, ExactField):
        exact = velocity._field
        jvp = lambda points, t, _, direction: exact.jvp(points, t, direction)  # noqa: E731
    f32 = own.f32 and jvp is not None
    end, change, error = _core.solve_with_density(own.velocity, jvp, flat(own.array), from_, to, options, f32)
    return own.shaped(end.astype("f") if own.f32 else end), like(change, x), like(error, x)
