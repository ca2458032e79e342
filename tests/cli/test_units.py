"""Data whose detail is fine beside its offset, its tails or its other sets."""

import numpy as np
import pytest


def test_an_offset_a_tiny_scale_and_a_constant_column_just_work(run, rng):
    run.save("odd.npy", np.c_[1e6 + 0.01 * rng.normal(size=2000), 1e-6 * rng.normal(size=2000), np.full(2000, 0.1)])
    run("train odd.npy -o m.safetensors --steps 300")
    samples = run.array("sample m.safetensors -n 3000")
    assert samples[:, 0].mean() == pytest.approx(1e6, abs=2e-3)
    assert samples[:, :2].std(0) == pytest.approx([0.01, 1e-6], rel=0.1)
    assert (samples[:, 2] == 0.1).all()


def test_a_long_tail_is_learnt_with_its_bulk_and_scored_in_its_own_units(run, rng):
    logs = rng.normal(0, 2.5, 20000)
    run.save("skewed.npy", np.exp(logs))
    run("train skewed.npy -o m.safetensors --steps 1000")
    samples = run.array("sample m.safetensors -n 20000 --with-logprob")
    for bound in (0.3, 1, 10, 100):
        assert (samples[:, 0] < bound).mean() == pytest.approx((logs < np.log(bound)).mean(), abs=0.03)

    run.save("some.npy", samples[:200, 0])
    assert run.array("logprob m.safetensors some.npy") == pytest.approx(samples[:200, 1], abs=0.01)
    run.save("some.npy", np.array([3.0, 30, 300]))
    truth = -0.5 * (np.log([3, 30, 300]) / 2.5) ** 2 - np.log(2.5 * np.sqrt(2 * np.pi) * np.array([3, 30, 300]))
    assert run.array("logprob m.safetensors some.npy") == pytest.approx(truth, abs=0.3)
    run("transport m.safetensors some.npy --from 1 --to 0.4 --solver dopri5 -o middle.npy")
    back = run.array("transport m.safetensors middle.npy --from 0.4 --solver dopri5")
    assert back.ravel() == pytest.approx([3, 30, 300], rel=0.01)


@pytest.mark.parametrize("options", ["", "--predict data"])
def test_rows_far_outside_the_data_get_scores_that_fall_with_their_distance(run, rng, options):
    centres = 3 * rng.normal(size=(4, 6))
    run.save("six.npy", centres[rng.integers(4, size=2000)] + rng.normal(size=(2000, 6)))
    run(f"train six.npy -o m.safetensors --steps 400 {options}")
    directions = rng.normal(size=(20, 6))
    run.save("far.npy", np.concatenate([centres[[0] * 20], *(k * directions for k in (30, 1e4, 1e8, 1e100))]))
    scores = run.array("logprob m.safetensors far.npy").reshape(5, 20)
    assert np.isfinite(scores).all() and (np.diff(scores, axis=0) < 0).all()


@pytest.mark.parametrize("coupling", ["independent", "ot"])
def test_a_source_far_from_the_data_is_carried_onto_it_through_the_middle(run, rng, coupling):
    run.save("far.csv", rng.normal([5000, -3], [1, 2], (3000, 2)), "x,y")
    run(f"train far.csv --source points.csv --coupling {coupling} --steps 600 -o m.safetensors")
    _, middle, end = run.array("transport m.safetensors points.csv --frames 3")
    assert end.mean(0) == pytest.approx([5000, -3], abs=0.15) and end.std(0) == pytest.approx([1, 2], rel=0.07)
    spreads = [1.5, 1.25] if coupling == "ot" else np.hypot([2, 0.5], [1, 2]) / 2
    assert middle.mean(0) == pytest.approx([2505, -3], abs=0.15) and middle.std(0) == pytest.approx(spreads, rel=0.07)
    run("reflow m.safetensors --source points.csv --steps 400 -o one.safetensors")
    assert run.array("transport one.safetensors points.csv").std(0) == pytest.approx([1, 2], rel=0.15)


@pytest.mark.parametrize("coupling", ["independent", "ot"])
@pytest.mark.parametrize("width", [1e-3, 1e3])
def test_a_source_of_another_size_has_the_marginals_of_straight_lines(run, rng, coupling, width):
    run.save("source.csv", rng.normal(7 * width, width, (3000, 2)), "x,y")
    run(f"train points.csv --source source.csv --coupling {coupling} --steps 600 -o m.safetensors")
    for t in (0.5, width / (width + 1), 1):
        rows = run.array(f"transport m.safetensors source.csv --to {t}")
        ends = (1 - t) * width, t * np.array([2, 0.5])
        spread = sum(ends) if coupling == "ot" else np.hypot(*ends)
        assert rows.std(0) == pytest.approx(spread, rel=0.08)
        assert np.abs((rows.mean(0) - 7 * ends[0] - t * np.array([10, -3])) / spread).max() < 0.15
    assert run.array("sample m.safetensors --source source.csv").std(0) == pytest.approx([2, 0.5], rel=0.12)
    back = run.array("transport m.safetensors points.csv --from 1 --to 0")
    assert back.std(0) == pytest.approx([width, width], rel=0.08)


def test_columns_in_unlike_units_are_all_learnt_and_still_paired_in_those_units(run, rng):
    source = rng.normal(0, [1000, 1], (3000, 2))
    run.save("source.npy", source)
    run.save("tilted.npy", rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 3000) * [1000, 1])
    run("train tilted.npy --source source.npy --coupling ot --steps 600 -o m.safetensors")
    end = run.array("transport m.safetensors source.npy")
    assert np.corrcoef(end.T)[0, 1] == pytest.approx(0.9, abs=0.02)
    # A plan in standardised units would give 0.85.
    assert np.corrcoef(end[:, 0], source[:, 0])[0, 1] > 0.99


def test_a_time_course_that_grows_a_thousandfold_with_long_tails_meets_each_snapshot(run, rng):
    days = {day: np.exp(rng.normal(day, 1.5, (3000, 2))) for day in (0, 3, 7)}
    run.save("cells.csv", np.vstack([np.c_[np.full(3000, day), rows] for day, rows in days.items()]), "day,a,b")
    run("train cells.csv --time day --steps 1500 -o m.safetensors")
    for start, day in [(0, 3), (0, 7), (7, 3)]:
        moved = run.array(f"transport m.safetensors cells.csv --from {start} --to {day}")
        assert (moved < np.exp(day + 1.5 * np.array([-1, 0, 1]))[:, None, None]).mean((1, 2)) == pytest.approx(
            [0.159, 0.5, 0.841], abs=0.05
        )


def test_a_bridge_to_far_data_keeps_its_noise_and_its_density_in_the_datas_units(run, rng):
    far = rng.normal([5000, -3], [2, 0.5], (3000, 2))
    run.save("far.csv", far, "x,y")
    run("train far.csv --source points.csv --path two-sided --sigma 1 --steps 600 -o m.safetensors")
    spreads = np.hypot([2, 0.5], 1)
    assert run.array("sample m.safetensors --source points.csv -n 3000").std(0) == pytest.approx(spreads, rel=0.07)
    truth = -np.log(2 * np.pi * spreads.prod()) - 0.5 * (((far - [5000, -3]) / spreads) ** 2).sum(1)
    assert np.abs(run.array("logprob m.safetensors far.csv --source points.csv") - truth).mean() < 0.15


def test_a_column_that_noise_of_one_scale_must_leave_squeezed_is_named(run, rng):
    run.save("wide.csv", rng.normal(0, [1000, 1], (500, 2)), "x,y")
    process = run.start("train wide.csv --source wide.csv --path bridge --sigma 1 --steps 2 -o m.safetensors")
    assert 'column "y"' in process.communicate()[1] and process.returncode == 0
