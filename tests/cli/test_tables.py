import csv

import pytest

MARKUP = "<script>alert(1)</script>"


def rows_of(run, name):
    with open(run.folder / name, newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def people(run, rng):
    """With people.csv in place, saved as a European spreadsheet would, and a model of it."""
    lines = ["Clinic export", "name;band;mass;seen"]
    for i in range(300):
        mass = "" if i % 10 == 0 else f"{rng.normal(70, 5):.1f}".replace(".", ",")
        lines.append(f"Secret Person{i};{rng.choice(['<=50K', '=1+1', MARKUP])};{mass};0{i % 9 + 1}/0{i % 7 + 1}/2020")
    (run.folder / "people.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    run("train people.csv -o m.safetensors --steps 20 --dates month-first")
    return run


def test_inspect_shows_types_and_takes_overrides(people):
    assert "--dates day-first" in people.fails("inspect people.csv")
    facts = people("inspect people.csv --dates day-first --types mass=identifier")
    assert [facts[key].split(",")[0] for key in facts if key.startswith("column ")] == [
        "identifier",
        "category",
        "identifier",
        "date",
    ]
    assert people("inspect m.safetensors")["column 3, mass"].endswith("10% missing")


def test_where_gives_exactly_the_rows_asked_for(people):
    people("sample m.safetensors -n 700 --where band=<=50K --where seen=2020-03-04 -o out.csv")
    rows = rows_of(people, "out.csv")
    assert [(row["band"], row["seen"]) for row in rows] == [("<=50K", "03/04/2020")] * 700
    assert len({row["name"] for row in rows}) == 700


def test_impute_fills_the_gaps_and_nothing_else(people):
    (people.folder / "gaps.csv").write_text(",mass,band,name\n0,70.50,,Ann\n1,NA,<=50K,\n")
    people("impute m.safetensors gaps.csv -o out.csv")
    first, second = rows_of(people, "out.csv")
    assert (first[""], first["mass"], first["name"], second["band"], second["name"]) == (
        "0",
        "70.50",
        "Ann",
        "<=50K",
        "",
    )
    assert first["band"] in {"<=50K", "'=1+1", MARKUP}
    assert 60 < float(second["mass"]) < 80


def test_eval_and_report_cover_each_column_and_leak_nothing(people):
    scores = people("eval m.safetensors people.csv")
    assert [entry["column"] for entry in scores["by_column"]] == ["band", "mass", "seen"]
    assert len(scores["by_pair"]) == 3
    assert scores["nearer_to_training"]["floor"] == 50
    people("report m.safetensors people.csv -o r.html")
    people("report m.safetensors people.csv -o r.png")
    files = people.files()
    assert all(f"<h2>{heading}</h2>".encode() in files["r.html"] for heading in ("Columns", "Pairs", "Nearness"))
    assert MARKUP.encode() not in files["r.html"]
    assert b"Secret" not in files["r.html"] + files["m.safetensors"]
    assert files["r.png"].startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("logprob m.safetensors people.csv -o out.csv", "--as points"),
        ("transport m.safetensors people.csv -o out.csv", "--as points"),
        ("distill m.safetensors -o out.safetensors", "--as points"),
        ("sample m.safetensors --with-logprob -o out.csv", "--as points"),
        ("sample m.safetensors -o out.npy", "only numbers"),
        ("sample m.safetensors --label a -o out.csv", "no use for --label"),
        ("impute m.safetensors points.csv -o out.csv", "none of the model's columns"),
        ("couple people.csv points.csv -o out.csv", 'line 3, column "name": the column holds text'),
        ("train people.csv --as points -o out.safetensors", "leave out --as points"),
        ("train people.csv --types mass=weight -o out.safetensors", "one of: real, integer"),
    ],
)
def test_what_does_not_apply_to_a_table_is_refused(people, command, reason):
    assert reason in people.fails(command)


def test_impute_says_when_it_does_not_know_a_category(people):
    (people.folder / "gaps.csv").write_text("band,mass\n<=50k,\n<=5OK,\n")
    messages = people.start("impute m.safetensors gaps.csv -o out.csv").communicate()[1]
    assert 'row 2, column "band": the model knows no such category' in messages
