import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import rectiflow
from conftest import TINY
from numpy.testing import assert_allclose, assert_array_equal

FLAGS = " ".join(f"--{name} {value}" for name, value in TINY.items())


def saved(flow):
    flow.save("python.safetensors")
    return Path("python.safetensors").read_bytes()


def test_each_command_gives_what_the_command_line_gives(run, points):
    run.save("x.npy", points)
    run(f"train x.npy -o m.safetensors {FLAGS} --seed 3 --path one-sided --sigma-min 0.1 --time-sampling logit-normal")
    flow = rectiflow.fit(points, **TINY, seed=3, path="one-sided", sigma_min=0.1, time_sampling="logit-normal")
    assert saved(flow) == run.files()["m.safetensors"]

    def check(values, command):
        expected = run.array(command)
        assert_array_equal(values.astype(expected.dtype), expected)

    check(
        flow.sample(seed=2, solver="heun", grid=[0.3, 0.6]),
        "sample m.safetensors --seed 2 --solver heun --grid 0.3,0.6",
    )
    check(flow.sample(5, with_logprob=True), "sample m.safetensors -n 5 --with-logprob")
    check(flow.transport(points, from_=1, to=0, frames=3), "transport m.safetensors x.npy --from 1 --to 0 --frames 3")
    check(flow.log_prob(points, steps=4), "logprob m.safetensors x.npy --steps 4")
    check(rectiflow.field(points, "x.npy", t=0.5, what="score"), "field x.npy --at x.npy --t 0.5 --what score")
    check(
        rectiflow.couple(points, "x.npy", coupling="sinkhorn", epsilon=2),
        "couple x.npy x.npy --coupling sinkhorn --epsilon 2",
    )
    for name in ("reflow", "distill"):
        figures = run(f"{name} m.safetensors -o student.safetensors --steps 10 --pairs 256")
        student = getattr(flow, name)(steps=10, pairs=256)
        assert saved(student) == run.files()["student.safetensors"]
    assert student.compare_with_teacher(flow)["one_step"] == (figures["one_step_before"], figures["one_step_after"])
    assert (
        flow.evaluate(points, steps=4)["sliced_wasserstein"]
        == run("eval m.safetensors x.npy --steps 4")["sliced_wasserstein"]
    )
    flow.report(points, "python.png", steps=4)
    run("report m.safetensors x.npy -o command.png --steps 4")
    assert run.files()["python.png"] == run.files()["command.png"]
    assert rectiflow.inspect("m.safetensors") == flow.describe()
    assert rectiflow.inspect(points)["column 1"] == run("inspect x.npy")["column 1"]


def test_paths_go_in_and_files_come_out(run):
    flow = rectiflow.fit(Path("points.csv"), output="m.safetensors", given="x", **TINY)
    assert flow.columns == ["x", "y"]
    assert flow.sample(7, where={"x": 9.5}, output="python.csv") is None
    run("sample m.safetensors -n 7 --where x=9.5 -o command.csv")
    assert run.files()["python.csv"] == run.files()["command.csv"]
    with pytest.raises(rectiflow.InputError, match="both an input and the output"):
        rectiflow.fit("points.csv", output="./points.csv")
    Path("bare.csv").write_text("1,5;2\n3;4,5\n")
    assert len(rectiflow.read("bare.csv", header=True, decimal="comma")) == 1


@pytest.mark.parametrize(
    "change",
    [np.asfortranarray, lambda x: x[::-1].copy()[::-1], lambda x: x.astype(">f8"), np.ndarray.tolist, np.ma.asarray],
)
def test_the_layout_of_an_array_does_not_matter(flow, points, change):
    assert saved(rectiflow.fit(change(points), **TINY)) == saved(flow)


@pytest.mark.parametrize("shape", [(200,), (200, 3), (200, 2, 3)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_samples_have_the_dtype_and_shape_that_went_in_even_after_saving(rng, shape, dtype):
    x = rng.normal(size=shape).astype(dtype)
    flow = rectiflow.fit(x, as_="points", output="m.safetensors", **TINY)
    for copy in (flow, rectiflow.load("m.safetensors"), pickle.loads(pickle.dumps(flow))):
        assert copy.sample(200).dtype == dtype and copy.sample(200).shape == shape
        assert_array_equal(copy.sample(5), flow.sample(5))
    assert flow.transport(x, frames=2).shape == (2, *shape) and flow.log_prob(x, steps=2).shape == (200,)


@pytest.mark.parametrize("shape", [(40, 8, 8), (40, 8, 8, 3), (40, 3, 8, 8)])
def test_images_come_back_as_bytes_in_the_layout_that_went_in(run, rng, shape):
    images = rng.integers(0, 256, shape, np.uint8)
    flow = rectiflow.fit(images, labels=np.arange(40) % 2, steps=2, width=8, depth=1, batch=8, output="m.safetensors")
    drawn = flow.sample(40, label=1, guidance=2, steps=2)
    assert (drawn.dtype, drawn.shape) == (np.uint8, shape)
    expected = run.array("sample m.safetensors -n 40 --label 1 --guidance 2 --steps 2")
    assert_array_equal(np.moveaxis(drawn, 1, -1) if shape[1] == 3 else drawn.reshape(expected.shape), expected)
    noise = flow.transport(images[:2], from_=1, to=0, label=0, steps=4)
    assert (
        np.abs(flow.transport(noise, label=0, steps=4).reshape(2, -1).mean(1) - images[:2].reshape(2, -1).mean(1)).max()
        < 2
    )
    run.save("x.npy", images[:2])
    assert_array_equal(
        flow.log_prob(images[:2], label=0, steps=2), run.array("logprob m.safetensors x.npy --label 0 --steps 2")
    )


def test_a_models_options_reproduce_it(points):
    flow = rectiflow.fit(points, budget=timedelta(seconds=0.1), as_="points")
    assert saved(rectiflow.fit(points, **flow.options)) == saved(flow)
    assert flow.history["losses"][-1][0] == flow.history["steps"]


def test_a_sampler_takes_new_conditions_at_each_call_and_goes_on_counting(points):
    flow = rectiflow.fit(points, given=[1], labels=np.where(points[:, 1] > -3, "high", "low"), **TINY)
    given = np.array([[9.0], [10.0], [11.0]])
    sampler = flow.sampler(precision="f32")
    drawn = np.concatenate([sampler.draw(given=row, label="low") for row in given])
    assert flow.classes == ["high", "low"]
    assert_allclose(drawn, flow.sample(given=given, label="low", precision="f32"), atol=1e-5)


def test_threads_share_one_model(flow):
    with ThreadPoolExecutor(4) as pool:
        drawn = list(pool.map(lambda seed: flow.sample(3000, seed=seed), range(4)))
    assert_array_equal(drawn, [flow.sample(3000, seed=seed) for seed in range(4)])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda flow: flow.sample(stpes=4), TypeError, "no option.*stpes"),
        (lambda flow: flow.sample(-1), ValueError, "n cannot be -1"),
        (lambda flow: flow.sample(solver="magic"), rectiflow.InputError, "euler"),
        (lambda flow: flow.sample(label=1), rectiflow.InputError, "without labels"),
        (lambda flow: flow.sample(labels=[]), rectiflow.InputError, "list is empty"),
        (lambda flow: flow.sample(label=np.arange(2)), rectiflow.InputError, "not the name of a class"),
        (lambda flow: flow.sample(where="x=1"), rectiflow.InputError, "Give a dict"),
        (lambda flow: flow.transport([[1, 2]], from_=np.nan), rectiflow.InputError, "from nan"),
        (lambda flow: flow.log_prob([[1, np.nan]]), rectiflow.InputError, "row 1, column 2"),
        (lambda flow: flow.transport(np.zeros((3, 5))), rectiflow.InputError, "5 columns"),
        (lambda flow: rectiflow.fit([["a", "b"]]), rectiflow.InputError, "DataFrame"),
        (lambda flow: rectiflow.fit(np.zeros((0, 2))), rectiflow.InputError, "empty"),
        (lambda flow: rectiflow.fit(np.eye(3), labels=[1, None, 2]), rectiflow.InputError, "class"),
        (lambda flow: rectiflow.fit(np.eye(3), labels=[1, 2]), rectiflow.InputError, "2 labels"),
        (lambda flow: rectiflow.load("missing.safetensors"), rectiflow.Error, "missing.safetensors"),
        (lambda flow: pickle.loads(pickle.dumps(flow).replace(b"crc32:", b"crc33:")), rectiflow.InputError, "damaged"),
    ],
)
def test_mistakes_raise_exceptions_that_say_what_is_wrong(flow, call, kind, message):
    with pytest.raises(kind, match=message):
        call(flow)
