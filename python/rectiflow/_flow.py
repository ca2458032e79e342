"""A trained model, and the calls that make one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _core
from ._arrays import as_array, is_frame, require_order
from ._calls import Call, class_name, count, takes
from ._core import InputError
from ._kinds import Kind

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Unpack

    from ._options import ExportOptions, FitOptions, RetrainingOptions, SampleOptions
    from ._types import File, Retraining, Rows, Shown


def _destination(output: File | None, resume: bool, preview: File | None) -> _core.Destination:
    if resume and output is None:
        raise InputError("there is no checkpoint to resume from.\n  Give the output that the first run had.")
    return _core.Destination(output, resume, preview)


@takes("Fit")
def fit(
    data: Rows,
    *,
    source: Rows = None,
    labels: Rows = None,
    size: int | None = None,
    output: File | None = None,
    resume: bool = False,
    preview: File | None = None,
    progress: Shown = True,
    **options: Unpack[FitOptions],
) -> Flow:
    """Learns a flow from noise, or from the rows of `source`, to `data`.

    `data` is an array, a CPU tensor, a DataFrame or a path, and samples come back as the same kind. `labels` has a
    class for each row. `size` brings images to size x size, and `preview` names a .png of samples to keep up to date.

    With `output` the model is saved there, a checkpoint is kept beside it until then, and `resume` goes on from that.
    `progress` is True to show progress and notes, False for neither, or a callable that is given each `Progress`.
    """
    call = Call(None, progress, output, size)
    call.table = options.get("as_") == "table"
    call.reading.points = options.get("as_") in ("points", "table")
    rows = call.data(data, "the data")
    inputs = call.inputs(rows, labels, source=source)
    model = _core.fit(rows, options, inputs, _destination(output, resume, preview), progress)
    kind = Kind.of(data).learnt_by(model)
    annotated = kind.annotate(model)
    if output is not None and annotated is not model:
        annotated.save(output)
    return Flow(annotated, kind)


def load(path: File) -> Flow:
    """Opens a model that `Flow.save` or the command line wrote."""
    return Flow(_core.Flow.load(path))


class Flow:
    """A trained model, from `fit` or `load`. It never changes, so several threads may use it at once.

    A model holds no rows: one that starts from a `source`, or around its training `data`, takes them again. A call
    with `output` writes that file, as the command line would, and gives None.
    """

    __module__ = "rectiflow"

    def __init__(self, model: _core.Flow, kind: Kind | None = None) -> None:
        self._model = model
        self._kind = kind or Kind.of_model(model)
        self._formats = model.formats()

    def __getstate__(self) -> tuple[bytes, dict[str, Any]]:
        return self._model.to_bytes(), self._kind._asdict()

    def __setstate__(self, state: tuple[bytes, dict[str, Any]]) -> None:
        Flow.__init__(self, _core.Flow.from_bytes(state[0]), Kind(**state[1]))

    def __repr__(self) -> str:
        return f"<rectiflow.Flow: {self.options['network']} with {self.parameters} parameters>"

    @property
    def columns(self) -> list[str]:
        """The names of a sample's columns, if the data had any."""
        return self._model.columns()

    @property
    def classes(self) -> list[str]:
        """The labels that it was trained with."""
        return self._model.classes()

    @property
    def parameters(self) -> int:
        """The number of trained weights."""
        return self._model.parameters()

    @property
    def options(self) -> dict[str, Any]:
        """Every option as it was settled, so that `fit(data, **flow.options)` reproduces the model."""
        return self._model.options()

    @property
    def history(self) -> dict[str, Any]:
        """How it was trained. `losses` has (step, training loss, held-out loss)."""
        return self._model.history()

    def describe(self) -> dict[str, str]:
        """What the model holds, for people to read."""
        return self._model.describe()

    def save(self, path: File) -> None:
        """Writes one .safetensors file, whole or not at all."""
        self._model.save(path)

    @takes("Export")
    def export(self, path: File, **options: Unpack[ExportOptions]) -> None:
        """Writes the sampler as one ONNX graph, from noise and conditions to the data's units."""
        self._model.export(path, options)

    @takes("Sample")
    def sample(
        self,
        n: int | None = None,
        *,
        where: Mapping[Any, object] | None = None,
        given: Rows = None,
        label: object = None,
        labels: Rows = None,
        source: Rows = None,
        data: Rows = None,
        with_logprob: bool = False,
        output: File | None = None,
        progress: Shown = True,
        **options: Unpack[SampleOptions],
    ) -> Rows:
        """Draws `n` rows, of the kind that went into `fit`. Sample i depends on `seed` and i alone.

        `where` maps columns to values, and `given` has a row of values for each sample; `label` and `labels` do the
        same for classes. `with_logprob` adds each row's log-density as a column.
        """
        inputs = Call(self._model, progress, output).inputs(
            None, labels, label, where, given=given, source=source, data=data
        )
        kind = self._kind
        rows = None if n is None else count(n, "n")
        values, names = self._model.sample(rows, with_logprob, options, inputs, kind.f32, output, progress)
        return None if values is None else kind.restore(values, names, self._formats)

    @takes("Sample")
    def sampler(
        self,
        rows: int = 1,
        *,
        where: Mapping[Any, object] | None = None,
        label: object = None,
        source: Rows = None,
        data: Rows = None,
        **options: Unpack[SampleOptions],
    ) -> Sampler:
        """Prepares once for many small calls, of about `rows` rows each."""
        inputs = Call(self._model).inputs(None, None, label, where, source=source, data=data)
        return Sampler(self, _core.Sampler(self._model, count(rows, "rows"), options, inputs), rows)

    @takes("Sample")
    def transport(
        self,
        x: Rows,
        *,
        from_: float | None = None,
        to: float | None = None,
        frames: int | None = None,
        label: object = None,
        labels: Rows = None,
        output: File | None = None,
        progress: Shown = True,
        **options: Unpack[SampleOptions],
    ) -> Rows:
        """Moves rows along the flow, either way, and gives the same kind back.

        Times are 0 and 1 by default, or the first and last of a time course. `frames` adds a first axis with the rows
        at that many evenly spaced times, ends included.
        """
        call = Call(self._model, progress, output)
        rows, kind = call.data(x, "x"), Kind.of(x).unrounded()
        journey = _core.Journey(from_, to, frames and count(frames, "frames"))
        values = self._model.transport(
            rows, journey, options, call.inputs(rows, labels, label), kind.f32, output, progress
        )
        if values is None:
            return None
        if self._model.has_images():
            # Noise is flat, and pixels are laid out as they were in training.
            kind = kind._replace(shape=(kind.shape or self._kind.shape) if values.dtype.char == "B" else None)
        moved = kind.restore(values, self.columns)
        return moved.set_axis(x.index) if is_frame(moved) and frames is None and len(moved) == len(x) else moved

    @takes("Sample")
    def log_prob(
        self,
        x: Rows,
        *,
        with_error: bool = False,
        label: object = None,
        labels: Rows = None,
        source: Rows = None,
        data: Rows = None,
        progress: Shown = True,
        **options: Unpack[SampleOptions],
    ) -> Rows:
        """The log-density of each row in the data's own units, or the bits per dimension of each image.

        `with_error` gives a pair: those, and their standard errors, which are zero where the trace is exact.
        """
        call = Call(self._model, progress)
        rows = call.data(x, "x")
        both = self._model.log_prob(rows, options, call.inputs(rows, labels, label, source=source, data=data), progress)
        values, errors = (Kind.one_a_row(column, x) for column in both)
        return (values, errors) if with_error else values

    @takes("Sample")
    def impute(
        self,
        table: Rows,
        *,
        draws: int | None = None,
        output: File | None = None,
        progress: Shown = True,
        **options: Unpack[SampleOptions],
    ) -> Rows:
        """Gives `table` back with each gap filled by the best estimate, and every other cell as it was.

        `draws` gives the table that many times over with random draws instead, numbered in a first column.
        """
        from ._imputed import imputed

        call = Call(self._model, progress, output)
        call.reading.verbatim = True
        rows = call.data(table, "the table")
        columns = self._model.impute(rows, draws and count(draws, "draws"), options, output, progress)
        return None if output is not None else imputed(table, rows, columns, self._model, self._kind)

    @takes("Retraining")
    def reflow(self, **arguments: Unpack[Retraining]) -> Flow:
        """A model trained on this one's own pairs of start and end, whose trajectories are straighter.

        It takes `source`, `data` and `given` as `sample` does, and `output`, `resume`, `preview` and `progress` as
        `fit` does.
        """
        return self._retrain(_core.reflow, **arguments)

    @takes("Retraining")
    def distill(self, **arguments: Unpack[Retraining]) -> Flow:
        """A model that makes this one's whole journey in one step. It takes the arguments of `reflow`."""
        return self._retrain(_core.distill, **arguments)

    def _retrain(
        self,
        method: Callable[..., _core.Flow],
        *,
        source: Rows = None,
        data: Rows = None,
        given: Rows = None,
        output: File | None = None,
        resume: bool = False,
        preview: File | None = None,
        progress: Shown = True,
        **options: Unpack[RetrainingOptions],
    ) -> Flow:
        inputs = Call(self._model, progress, output).inputs(source=source, data=data, given=given)
        return Flow(method(self._model, options, inputs, _destination(output, resume, preview), progress), self._kind)

    def compare_with_teacher(
        self, teacher: Flow, *, source: Rows = None, data: Rows = None, given: Rows = None, progress: Shown = True
    ) -> dict[str, tuple[float, float]]:
        """What `reflow` or `distill` gained: each figure before and after."""
        inputs = Call(self._model, progress).inputs(source=source, data=data, given=given)
        return _core.compare_with_teacher(self._model, teacher._model, inputs, progress)

    @takes("Sample")
    def evaluate(
        self,
        rows: Rows,
        *,
        label: object = None,
        labels: Rows = None,
        source: Rows = None,
        data: Rows = None,
        progress: Shown = True,
        **options: Unpack[SampleOptions],
    ) -> dict[str, Any]:
        """Figures of quality by name, each a `value` beside its real-against-real `floor`.

        If `rows` is the training data, its held-out rows are found again. Other rows count as held out, and `data` may
        then give the training rows.
        """
        call = Call(self._model, progress)
        real = call.data(rows, "the rows")
        return _core.evaluate(
            self._model, real, options, call.inputs(real, labels, label, source=source, data=data), progress
        )

    @takes("Sample")
    def report(
        self,
        rows: Rows,
        output: File,
        *,
        label: object = None,
        labels: Rows = None,
        source: Rows = None,
        data: Rows = None,
        progress: Shown = True,
        **options: Unpack[SampleOptions],
    ) -> None:
        """Writes what `evaluate` finds as a .html page, or real rows beside generated ones as a .png."""
        call = Call(self._model, progress, output)
        real = call.data(rows, "the rows")
        inputs = call.inputs(real, labels, label, source=source, data=data)
        _core.write_report(self._model, real, output, options, inputs, progress)


class Sampler:
    """From `Flow.sampler`. Successive calls give the rows that one call of `Flow.sample` would."""

    __module__ = "rectiflow"

    def __init__(self, flow: Flow, sampler: _core.Sampler, rows: int) -> None:
        self._sampler = sampler
        self._rows = rows
        self._kind, self._names, self._formats = flow._kind, flow.columns, flow._formats
        self._given_names = flow._model.given_columns()
        self._class_numbers = {name: number for number, name in enumerate(flow.classes)}

    def draw(self, n: int | None = None, *, given: Rows = None, label: object = None) -> Rows:
        """The next `n` rows. `given` has the values of the given columns in the data's order: one row, or one each."""
        if given is not None:
            require_order(given, self._given_names)
            given = as_array(given)
            given = given if given.ndim == 2 else given.reshape(1, -1)
        classes = () if label is None else (self._class_number(class_name(label)),)
        values = self._sampler.draw(self._rows if n is None else count(n, "n"), given, classes, self._kind.f32)
        return self._kind.restore(values, self._names, self._formats)

    def _class_number(self, name: str) -> int:
        if name not in self._class_numbers:
            raise InputError(f'the model knows no class "{name}".\n  Give one of flow.classes.')
        return self._class_numbers[name]
