import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import rectiflow
import safetensors
from conftest import TINY
from numpy.testing import assert_allclose, assert_array_equal


def exported(flow, **options):
    flow.export("m.onnx", **options)
    return onnxruntime.InferenceSession("m.onnx")


def sample(session, **inputs):
    return session.run(["sample"], inputs)[0]


@pytest.mark.parametrize(
    ("training", "sampling"),
    [
        ({}, {}),
        ({"network": "mlp"}, {"solver": "rk4", "steps": 3}),
        ({"predict": "data"}, {"solver": "heun", "steps": 5}),
        ({}, {"schedule": "cosine", "solver": "euler", "grid": [0.1, 0.5]}),
        ({"objective": "meanflow"}, {}),
        ({"objective": "meanflow"}, {"steps": 2}),
    ],
)
def test_onnxruntime_takes_noise_where_we_do(points, rng, training, sampling):
    flow = rectiflow.fit(points, **TINY, **training)
    session = exported(flow, **sampling)
    for rows in (1, 50):
        noise = rng.normal(size=(rows, 2)).astype(np.float32)
        assert_allclose(sample(session, noise=noise), flow.transport(noise, precision="f32", **sampling), atol=2e-4)


@pytest.mark.parametrize("classes", [3, 70])
def test_conditions_go_in_and_come_out_in_the_datas_units(rng, classes):
    x = rng.normal([1e9, 0, 7, 5], [10, 1, 0, 2], (700, 4))
    label = np.arange(700) % classes
    flow = rectiflow.fit(x, given=[2], labels=label, **TINY)
    session = exported(flow, steps=4, guidance=2)
    start = rng.normal(size=(700, 4)).astype(np.float32).astype(float)
    drawn = sample(session, noise=start[:, [0, 2, 3]].astype(np.float32), given=start[:, [1]], label=label)
    assert_allclose(drawn, flow.transport(start, labels=label, steps=4, guidance=2, precision="f32"), rtol=0, atol=1e-3)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == flow.classes


def test_long_tails_and_many_dimensions_give_our_rows(rng):
    x = rng.normal(size=(500, 70))
    x[:, :2] = np.exp(3 * x[:, :2])
    x[:, 2] = 4
    flow = rectiflow.fit(x, given=[2], as_="points", **TINY)
    start = rng.normal(size=(20, 70)).astype(np.float32).astype(float)
    start[:, 1] = x[:20, 1]
    drawn = sample(exported(flow, steps=2), noise=np.delete(start, 1, 1).astype(np.float32), given=start[:, [1]])
    assert_allclose(drawn, flow.transport(start, steps=2, precision="f32"), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("width", [1, 300])
def test_a_model_that_starts_from_rows_takes_them_as_an_input(points, rng, width):
    source = rng.normal(3, width, (1000, 2)).astype(np.float32)
    flow = rectiflow.fit(points, source=source, **TINY)
    assert_allclose(sample(exported(flow), source=source), flow.transport(source, precision="f32"), atol=2e-4)


def test_a_start_around_the_data_has_the_samplers_law(points, rng):
    flow = rectiflow.fit(points, path="one-sided", start_mean=0.8, start_scale=0.3, **TINY)
    data = np.tile(points, (20, 1)).astype(np.float32)
    drawn = sample(exported(flow, steps=2), data=data, noise=rng.normal(size=data.shape).astype(np.float32))
    assert_allclose(drawn.std(0), flow.sample(20000, data=points, steps=2).std(0), rtol=0.02)


@pytest.mark.parametrize(("network", "shape"), [("unet", (13, 11, 3)), ("dit", (7, 8, 1)), ("resmlp", (6, 5, 3))])
def test_each_image_network_gives_our_pixels(rng, network, shape):
    label = np.arange(32) % 2
    images = np.clip(rng.normal(80 + 100 * label, 20, (*shape, 32)), 0, 255).astype(np.uint8).transpose(3, 0, 1, 2)
    flow = rectiflow.fit(
        images, labels=label, network=network, width=64 if network == "dit" else 8, depth=1, steps=20, batch=8, lr=0.05
    )
    noise = rng.normal(size=(3, *shape)).astype(np.float32)
    drawn = sample(exported(flow, steps=2, guidance=1.5), noise=noise, label=label[:3])
    ours = flow.transport(noise.reshape(3, -1), labels=label[:3], steps=2, guidance=1.5, precision="f32")
    assert drawn.dtype == np.uint8 and ours.std() > 5
    assert np.abs(drawn.astype(int) - ours).max() <= 1 and (drawn != ours).mean() < 0.01


def test_what_a_graph_cannot_hold_is_refused_and_no_file_is_left(run, flow, points):
    flow.save("m.safetensors")
    assert "fixed" in run.fails("export m.safetensors -o m.onnx --solver dopri5")
    assert "fixed" in run.fails("export m.safetensors -o m.onnx --solver stochastic")
    assert "or fewer" in run.fails("export m.safetensors -o m.onnx --steps 1000000")
    assert ".onnx" in run.fails("export m.safetensors -o m.txt")
    rectiflow.fit(points, as_="table", output="t.safetensors", **TINY)
    assert "--as points" in run.fails("export t.safetensors -o t.onnx")
    run("export m.safetensors -o command.onnx --steps 3")
    flow.export("python.onnx", steps=3)
    assert Path("command.onnx").read_bytes() == Path("python.onnx").read_bytes()


def test_the_safetensors_package_opens_a_model_from_python(points):
    flow = rectiflow.fit(points.astype(np.float32), network="mlp", output="m.safetensors", **TINY)
    with safetensors.safe_open("m.safetensors", "numpy") as file:
        assert_array_equal(sum(file.get_tensor(name).size for name in file.keys()), flow.parameters)  # noqa: SIM118
