import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rectiflow
from conftest import TINY
from pandas.testing import assert_frame_equal, assert_series_equal


@pytest.fixture
def table(rng):
    n = 400
    days = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D"))
    gaps = rng.random(n) < 0.2
    return pd.DataFrame(
        {
            "real": rng.normal(size=n).astype(np.float32),
            "gappy": np.where(gaps, np.nan, rng.normal(size=n)),
            "small": rng.integers(0, 250, n).astype(np.uint8),
            "nullable": pd.Series(rng.integers(0, 5, n), dtype="Int64").mask(gaps),
            "flag": rng.random(n) < 0.3,
            "maybe": pd.Series(rng.random(n) < 0.5, dtype="boolean").mask(gaps),
            "word": pd.Series(rng.choice(["red", "grün", "a,b"], n)).mask(gaps),
            "grade": pd.Categorical(rng.choice(["low", "high"], n), ["low", "secret", "high"], ordered=True),
            "zip": pd.Categorical(rng.choice(np.arange(30) * 1001, n)),
            "day": days.mask(gaps),
            "zoned": days.dt.tz_localize("Europe/Paris"),
            "plain": days.dt.date,
            "wait": pd.to_timedelta(rng.integers(1, 900, n), "s"),
            7: rng.integers(-5, 5, n),
        }
    )


def test_a_table_keeps_its_columns_dtypes_values_and_gaps(table):
    flow = rectiflow.fit(table, **TINY)
    drawn = flow.sample(1000)
    learnt = table.assign(grade=table.grade.cat.remove_categories("secret"))
    assert_series_equal(drawn.dtypes, learnt.dtypes)
    assert np.abs(drawn.isna().mean() - table.isna().mean()).max() < 0.1
    for column in ("nullable", "flag", "maybe", "word", "grade", "zip", 7):
        assert set(drawn[column].dropna()) <= set(table[column].dropna()), column
    for column in ("small", "day", "zoned", "plain", "wait"):
        assert table[column].min() <= drawn[column].min() < drawn[column].max() <= table[column].max(), column
    assert (drawn.zoned.dt.hour == 0).all()
    assert_frame_equal(pickle.loads(pickle.dumps(flow)).sample(1000), drawn)

    chosen = flow.sample(20, where={"flag": True, "word": "a,b", "day": pd.Timestamp("2021-03-04"), "gappy": None})
    assert chosen.flag.all() and (chosen.word == "a,b").all() and (chosen.day == "2021-03-04").all()
    assert chosen.gappy.isna().all()
    assert_frame_equal(flow.sample(given=table[["grade", "small"]])[["grade", "small"]], learnt[["grade", "small"]])


def test_no_file_pickle_or_sample_lists_a_category_that_was_not_learnt(table):
    table["name"] = pd.Categorical([f"secret person {i}" for i in range(len(table))])
    flow = rectiflow.fit(table, output="m.safetensors", **TINY)
    drawn = flow.sample(50)
    assert b"secret" not in Path("m.safetensors").read_bytes() + pickle.dumps(flow) + pickle.dumps(drawn)
    assert_frame_equal(rectiflow.load("m.safetensors").sample(50), drawn)


def test_a_frame_gives_the_samples_that_its_csv_file_gives(run, table):
    table = table[["small", "flag", "word", "gappy"]].round(2)
    table.to_csv("t.csv", index=False)
    run("train t.csv -o m.safetensors " + " ".join(f"--{name} {value}" for name, value in TINY.items()))
    run("sample m.safetensors -n 200 -o drawn.csv")
    expected = pd.read_csv("drawn.csv")
    assert_frame_equal(rectiflow.fit(table, **TINY).sample(200), expected, check_dtype=False)
    assert_frame_equal(rectiflow.load("m.safetensors").sample(200), expected.astype({"flag": str}), check_dtype=False)


def test_impute_fills_the_gaps_and_leaves_every_other_cell_and_the_index(table):
    flow = rectiflow.fit(table, **TINY)
    rows = table.head(30).set_axis(range(100, 130))
    filled = flow.impute(rows)
    assert rows.isna().any().any() and not filled.isna().any().any()
    assert_frame_equal(filled.mask(rows.isna()), rows)
    several = flow.impute(rows, draws=3)
    assert list(several.draw) == [1] * 30 + [2] * 30 + [3] * 30 and list(several.index) == list(rows.index) * 3
    assert flow.impute(rows.assign(word=np.nan)).word.isin(["red", "grün", "a,b"]).all()
    rows.to_csv("gaps.csv", columns=["gappy", "word"], index=False)
    from_file = flow.impute("gaps.csv")
    assert from_file.gappy.dtype == float and not from_file.isna().any().any()


def test_an_array_with_gaps_is_a_table_when_asked(rng):
    x = np.column_stack([rng.choice([3.0, 8.0], 200), np.where(rng.random(200) < 0.2, np.nan, rng.normal(size=200))])
    flow = rectiflow.fit(x, as_="table", types={"1": "category"}, **TINY)
    assert set(flow.sample(100)[:, 0]) == {3, 8}
    filled = flow.impute(x)
    assert np.isfinite(filled).all() and (filled == x)[np.isfinite(x)].all()


def test_a_record_array_is_a_table(rng):
    records = np.rec.fromarrays([rng.normal(size=90), np.array(["a", "b", None] * 30)], names="x,kind")
    flow = rectiflow.fit(records, **TINY)
    assert set(flow.sample(50).kind.dropna()) == set(flow.impute(records).kind) == {"a", "b"}


@pytest.mark.parametrize(("cells", "message"), [([1j, 2j], "complex"), (np.array(["0900"] * 2, "M8[s]"), "years")])
def test_a_column_that_cannot_come_back_is_refused_by_name(cells, message):
    with pytest.raises(rectiflow.InputError, match=f'"odd".*{message}'):
        rectiflow.fit(pd.DataFrame({"odd": cells}))


def test_points_in_a_frame_go_by_name_and_keep_their_index(points):
    frame = pd.DataFrame(points, columns=["x", "y"], index=np.arange(1000) + 5).astype({"y": np.float32})
    flow = rectiflow.fit(frame, **TINY)
    assert_series_equal(flow.sample(5).dtypes, frame.dtypes)
    assert list(flow.sample(5, with_logprob=True)) == ["x", "y", "logprob"]
    assert_series_equal(flow.log_prob(frame[["y", "x"]], steps=2), flow.log_prob(frame, steps=2))
    assert flow.transport(frame).index.equals(frame.index) and flow.log_prob(frame, steps=2).index.equals(frame.index)
    assert flow.transport(frame, frames=3).index.names == ["frame", "row"]


def test_a_word_such_as_na_is_a_value_in_a_frame_and_impute_leaves_it(rng):
    frame = pd.DataFrame({"region": ["NA", "EU", None] * 30, "raw": [b"a", b"b"] * 45, "x": rng.normal(size=90)})
    filled = rectiflow.fit(frame, **TINY).impute(frame)
    assert set(filled.region) == {"NA", "EU"}
    assert_frame_equal(filled.mask(frame.isna()), frame)


def test_whole_floats_are_measurements_however_large(rng):
    frame = pd.DataFrame({"kind": ["a", "b"] * 50, "density": 10 ** rng.uniform(17, 18, 100), "x": np.arange(100.0)})
    drawn = rectiflow.fit(frame, **TINY).sample(50)
    assert drawn.density.between(1e17, 1e18).all() and drawn.x.between(0, 99).all()


def test_calls_that_go_by_position_refuse_columns_in_another_order(rng):
    frame = pd.DataFrame(rng.normal(size=(100, 3)), columns=["a", "b", "c"])
    sampler = rectiflow.fit(frame, given=["a", "b"], **TINY).sampler()
    assert sampler.draw(given=frame.loc[7, ["a", "b"]]).b[0] == frame.b[7]
    swapped = frame[["b", "a", "c"]]
    for call in (
        lambda: sampler.draw(given=swapped.iloc[0, :2]),
        lambda: rectiflow.ExactField(frame)(swapped, 0.5),
        lambda: rectiflow.ExactField(frame, swapped, path="bridge", sigma=1),
        lambda: rectiflow.Path().sample(swapped, frame),
    ):
        with pytest.raises(rectiflow.InputError, match="in that order"):
            call()
