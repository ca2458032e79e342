"""Reading and writing CSV beside pandas. Both read on every core and write on one."""

import os
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from harness import duration, library_timing, print_table, seconds_per_call, verdict

REPEATS = {"read": 5, "write": 1}


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    rng = np.random.default_rng(0)
    for name, values in [
        ("1,000,000 x 2, 17 digits", rng.normal(size=(1_000_000, 2))),
        ("100,000 x 32, 4 decimals", rng.normal(size=(100_000, 32)).round(4)),
        ("5,000 x 784, integers to 255", rng.integers(256, size=(5_000, 784))),
    ]:
        yield name, pd.DataFrame(values).add_prefix("x")


def timing_row(name: str, theirs: float, ours: float) -> list[str]:
    return [name, duration(theirs), duration(ours), f"{theirs / ours:.1f}x", verdict("1x", ours <= theirs)]


def compare_mixed(folder: Path, rows: int = 300_000) -> Iterator[list[str]]:
    """Both sides find each column's type. Rectiflow also parses the dates, which pandas leaves as text."""
    rng = np.random.default_rng(0)
    words = {f"word{k}": rng.choice([f"category-{i}" for i in range(2 + 5 * k)], rows) for k in range(8)}
    numbers = {f"number{k}": rng.integers(10 ** (k + 1), size=rows) for k in range(5)}
    gaps = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows).round(3))
    dates = np.datetime64("2020-01-01") + rng.integers(1500, size=rows)
    table = pd.DataFrame(words | numbers | {"gaps": gaps, "date": dates})
    for name, frame in [("mixed", table), ("mixed, with IDs", table.assign(key=[f"P{i:07}" for i in range(rows)]))]:
        frame.to_csv(folder / "table.csv", index=False)
        theirs = seconds_per_call(lambda: pd.read_csv(folder / "table.csv"), repeats=3)
        ours = library_timing("files", "read_typed", 3)["seconds"]
        yield timing_row(f"read {rows:,} x {frame.shape[1]}, {name}", theirs, ours)


def compare(name: str, table: pd.DataFrame, folder: Path) -> Iterator[list[str]]:
    source = folder / "table.csv"
    table.to_csv(source, index=False)
    peers = {
        "read": lambda: pd.read_csv(source),
        "write": lambda: table.to_csv(folder / "theirs.csv", index=False),
    }
    for action, peer in peers.items():
        theirs = seconds_per_call(peer, repeats=REPEATS[action])
        ours = library_timing("files", f"{action}_text", REPEATS[action])["seconds"]
        yield timing_row(f"{action} {name}", theirs, ours)
    if not np.array_equal(pd.read_csv(folder / "ours.csv"), table):
        raise SystemExit(f"{name}: the numbers changed on their way through Rectiflow")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RECTIFLOW_BENCH_FILES"] = folder
        rows = (row for name, table in tables() for row in compare(name, table, Path(folder)))
        print_table(["CSV", "pandas", "Rectiflow", "Speed-up", "Target"], chain(rows, compare_mixed(Path(folder))))


if __name__ == "__main__":
    main()
