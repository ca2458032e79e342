"""Reading and writing CSV beside pandas. Both read on every core and write on one."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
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
        yield [
            f"{action} {name}",
            duration(theirs),
            duration(ours),
            f"{theirs / ours:.1f}x",
            verdict("1x", ours <= theirs),
        ]
    if not np.array_equal(pd.read_csv(folder / "ours.csv"), table):
        raise SystemExit(f"{name}: the numbers changed on their way through Rectiflow")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RECTIFLOW_BENCH_FILES"] = folder
        rows = (row for name, table in tables() for row in compare(name, table, Path(folder)))
        print_table(["CSV", "pandas", "Rectiflow", "Speed-up", "Target"], rows)


if __name__ == "__main__":
    main()
