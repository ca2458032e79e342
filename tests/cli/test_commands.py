import numpy as np
import pytest


def test_inspect_shows_how_data_is_read_and_what_a_model_holds(trained):
    data = trained("inspect points.csv")
    assert (data["rows"], data["columns"]) == (3000, 2)
    model = trained("inspect m.safetensors")
    assert (model["names"], model["options"]["steps"]) == ("x, y", "300")


def test_transport_goes_back_to_noise_and_frames_include_both_ends(trained):
    points = np.loadtxt(trained.folder / "points.csv", delimiter=",", skiprows=1)
    frames = trained.array("transport m.safetensors points.csv --from 1 --to 0 --frames 5")
    assert frames.shape == (5, 3000, 2)
    assert frames[0] == pytest.approx(points, abs=1e-5)
    assert frames[-1].std(0) == pytest.approx([1, 1], abs=0.07)
    trained.save("noise.npy", frames[-1])
    assert trained.array("transport m.safetensors noise.npy") == pytest.approx(points, abs=0.05)


def test_logprob_is_in_the_datas_units_and_matches_columns_by_name(trained):
    drawn = trained.array("sample m.safetensors -n 200 --with-logprob")
    truth = -0.5 * (((drawn[:, :2] - [10, -3]) / [2, 0.5]) ** 2).sum(1) - np.log(2 * np.pi)
    assert np.median(abs(drawn[:, 2] - truth)) < 0.1
    trained.save("swapped.csv", drawn[:, [1, 0]], "Y,X")
    assert trained.array("logprob m.safetensors swapped.csv") == pytest.approx(drawn[:, 2], abs=2e-3)
    estimate = trained.array("logprob m.safetensors swapped.csv --probes 16 --with-error")
    assert (estimate[:, 1] > 0).all() and np.median(abs(estimate[:, 0] - drawn[:, 2]) / estimate[:, 1]) < 2


def test_field_matches_the_formula_on_the_numbers_as_given(run, rng):
    data, at = rng.normal(5, 1, (40, 3)), rng.normal(2, 1, (6, 3))
    run.save("data.npy", data)
    run.save("at.npy", at)
    kernel = np.exp(-((at[:, None] - 0.4 * data) ** 2).sum(2) / (2 * 0.6**2))
    weights = kernel / kernel.sum(1, keepdims=True)
    expected = {
        "weights": weights,
        "velocity": (weights @ data - at) / 0.6,
        "score": (0.4 * weights @ data - at) / 0.6**2,
        "logdensity": np.log(kernel.mean(1) / (2 * np.pi * 0.6**2) ** 1.5),
        "weights --top 1": np.c_[weights.argmax(1), weights.max(1)],
    }
    for what, values in expected.items():
        assert run.array(f"field data.npy --at at.npy --t 0.4 --what {what}") == pytest.approx(values, abs=1e-4)


def test_couple_sorts_in_one_dimension_and_sinkhorn_reports_its_error(run, rng):
    a, b = rng.normal(size=50), rng.normal(size=50)
    run.save("a.npy", a)
    run.save("b.npy", b)
    assert (run.array("couple a.npy b.npy")[a.argsort()] == b.argsort()).all()
    assert 0 < run("couple a.npy b.npy -o j.csv --coupling sinkhorn --epsilon 0.1")["marginal_error"] <= 1e-3


def test_eval_puts_each_figure_beside_its_floor(trained):
    result = trained("eval m.safetensors points.csv")
    for name in ("held_out_loss", "held_out_log_likelihood", "nearest_training_row", "w1", "w2"):
        assert result[name]["value"] == pytest.approx(result[name]["floor"], rel=0.35), name
    assert result["exact_field_distance"]["value"] < 0.15
    assert result["by_steps"][0]["sliced_wasserstein"] > 5 * result["by_steps"][-1]["sliced_wasserstein"]


def test_reflow_and_distill_report_before_and_after_and_can_be_repeated(trained):
    first = trained("reflow m.safetensors -o r.safetensors --steps 300")
    assert first["straightness_after"] < first["straightness_before"] / 20
    trained("reflow r.safetensors -o rr.safetensors --steps 50")
    assert trained("distill m.safetensors -o d.safetensors --steps 400")["one_step_after"] < 0.15
    assert trained("inspect rr.safetensors")["made by"] == "reflow, reflow"
    assert "score" in trained.fails("sample r.safetensors -o out.csv --solver stochastic")


def test_conditions_come_from_columns_and_labels(run, rng):
    dose, arm = rng.uniform(0, 10, 3000), rng.integers(2, size=3000)
    run.save("trial.csv", np.c_[dose, dose + 20 * arm + rng.normal(size=3000)], "dose,response")
    (run.folder / "arms.csv").write_text("arm\n" + "".join(f"{('placebo', 'drug')[a]}\n" for a in arm))
    run("train trial.csv -o m.safetensors --given dose --labels arms.csv --coupling ot --steps 500")
    samples = run.array("sample m.safetensors --where dose=7 --label drug")
    assert (samples[:, 0] == 7).all() and samples[:, 1].mean() == pytest.approx(27, abs=0.5)
    assert run.array("sample m.safetensors --given trial.csv")[:, 0] == pytest.approx(dose)
    assert "--where dose=" in run.fails("sample m.safetensors -o out.csv")
    assert "drug, placebo" in run.fails("sample m.safetensors -o out.csv --where dose=7 --label other")
    assert run("eval m.safetensors trial.csv --labels arms.csv")["sliced_wasserstein"]["value"] < 0.15


def test_a_time_course_moves_rows_in_its_own_units_and_scores_a_time_left_out(run, rng):
    days = np.repeat([2, 3, 4, 7], [900, 500, 700, 400])
    run.save("cells.csv", np.c_[days, rng.normal(size=(len(days), 2)) + np.c_[3 * days, 0 * days]], "day,u,v")
    run("train cells.csv -o m.safetensors --time day --leave-out 3 --steps 400")
    frames = run.array("transport m.safetensors cells.csv --from 7 --to 2 --frames 6")
    assert frames.shape == (6, 400, 2)
    assert frames[:, :, 0].mean(1) == pytest.approx([21, 18, 15, 12, 9, 6], abs=0.4)
    left_out = run("eval m.safetensors cells.csv")["w1_at_3"]
    assert left_out["value"] < 2 * left_out["floor"]
    assert "from 2 to 7" in run.fails("transport m.safetensors cells.csv --to 9 -o out.csv")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("sample m.safetensors -o out.csv --solver dopri5 --steps 3", "--steps"),
        ("sample m.safetensors -o out.csv --noise 1", "--noise"),
        ("sample m.safetensors -o out.csv --source points.csv", "--source"),
        ("sample m.safetensors -o out.csv --label a", "labels"),
        ("sample m.safetensors -o out.csv --header no", "--header"),
        ("inspect builtin:moons --decimal comma", "--decimal"),
        ("sample m.safetensors -o out.xyz", ".csv"),
        ("sample points.csv -o out.csv", "points.csv"),
        ("transport m.safetensors points.csv -o out.csv --to 2", "between 0 and 1"),
        ("field points.csv --at points.csv -o out.csv", "--t"),
        ("field points.csv --at points.csv -o out.csv --t 1", "t = 1"),
        ("", "train"),
    ],
)
def test_an_option_that_would_be_ignored_or_cannot_work_is_refused(trained, command, cause):
    assert cause in trained.fails(command)


def test_columns_that_the_model_does_not_need_may_hold_text_and_names_may_be_respelled(run, rng):
    values = rng.normal(size=(50, 2)).round(4)
    run.save("clean.csv", values, "body mass,y")
    (run.folder / "noted.csv").write_text("note,Y,body.mass\n" + "".join(f"ok,{y},{x}\n" for x, y in values))
    run("train clean.csv -o m.safetensors --steps 5")
    for command in ("transport m.safetensors", "logprob m.safetensors --steps 2 --solver euler", "couple clean.csv"):
        assert (run.array(f"{command} noted.csv") == run.array(f"{command} clean.csv")).all()
    run.save("twice.csv", values[:, [1, 1, 0]], "y,y,body mass")
    assert 'called "y"' in run.fails("transport m.safetensors twice.csv -o x.csv")


def test_the_files_of_sample_take_the_flags_for_reading(run):
    run("train points.csv -o m.safetensors --given x --steps 5")
    (run.folder / "x.tsv").write_text("x\ty\n1,234\t5\n")
    assert "--decimal" in run.fails("sample m.safetensors --given x.tsv -o x.csv")
    assert run.array("sample m.safetensors --given x.tsv --decimal comma")[0, 0] == 1.234


def test_labels_that_no_two_rows_share_are_refused(run):
    (run.folder / "l.csv").write_text("".join(f"{i};cat\n" for i in range(3000)))
    assert '3000 classes for 3000 rows, such as "0;cat"' in run.fails(
        "train points.csv --labels l.csv -o m.safetensors"
    )
