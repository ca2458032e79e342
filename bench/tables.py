"""The quality of synthetic tables and of imputation, with default options.

RECTIFLOW_TEST_DATA is the folder that holds tables/, and RECTIFLOW_JUDGE the one that holds the scorer, table.py.
Arguments pick parts: adult, magic, penguins, impute, scale.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import duration, print_table, rectiflow, verdict
from judge import folder_from
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

Rows = Iterator[list[str]]
MOST_TFLOP = 100
# The scorer bins each table between its own extremes, so the trend of one sample can be half as high again as the next.
SAMPLES = 5


def published(name: str) -> Path:
    return folder_from("RECTIFLOW_TEST_DATA") / "tables" / f"{name}.csv"


def judge(real: Path, synthetic: Path, holdout: Path, target: str | None) -> dict[str, float]:
    command = [sys.executable, str(folder_from("RECTIFLOW_JUDGE") / "table.py"), str(real), str(synthetic)]
    scores: dict[str, float] = json.loads(
        subprocess.check_output([*command, "--holdout", str(holdout), *(["--target", target] if target else [])])
    )
    return scores


def mean_scores(
    real: Path, draw: Callable[[int, Path], object], holdout: Path, target: str | None, file: Path
) -> dict[str, float]:
    scores = []
    for seed in range(SAMPLES):
        draw(seed, file)
        scores.append(judge(real, file, holdout, target))
    return {name: round(statistics.fmean(score[name] for score in scores), 3) for name in scores[0]}


def synthesis(real: Path, holdout: Path, target: str | None, limits: dict[str, float], folder: Path) -> Rows:
    rows = pd.read_csv(real)
    trained = rectiflow("train", real, "-o", folder / "m.safetensors")

    def sample(seed: int, file: Path) -> None:
        rectiflow("sample", folder / "m.safetensors", "-n", max(len(rows), 2000), "--seed", seed, "-o", file)

    def resample(seed: int, file: Path) -> None:
        rows.sample(len(rows), replace=True, random_state=seed).to_csv(file, index=False)

    ours, floor = (mean_scores(real, draw, holdout, target, folder / "drawn.csv") for draw in (sample, resample))
    # Resampled rows are copies, so they are a floor only for the figures that do not look for copies.
    floor |= {"c2st": 0.5, "dcr": 50, "copies": ours["holdout_copies"]}
    for figure, limit in ({"copies": round(ours["holdout_copies"] + 0.5, 3)} | limits).items():
        sign, met = (">=", ours[figure] >= limit) if figure == "mle" else ("<=", ours[figure] <= limit)
        yield [figure, f"{ours[figure]:g}", f"floor {floor[figure]:g}", verdict(f"{sign} {limit}", met)]
    tflop = trained["flops"] / 1e12
    yield ["TFLOP", f"{tflop:.3g}", duration(trained["seconds"]), verdict(f"<= {MOST_TFLOP}", tflop <= MOST_TFLOP)]


def adult(folder: Path) -> Rows:
    limits = {"shape": 0.55, "trend": 1.45, "c2st": 0.54, "mle": 0.905, "dcr": 53}
    return synthesis(published("adult-train"), published("adult-test"), "income", limits, folder)


def magic(folder: Path) -> Rows:
    limits = {"shape": 0.70, "trend": 1.5, "c2st": 0.52, "mle": 0.925, "dcr": 53}
    return synthesis(published("magic-train"), published("magic-test"), "class", limits, folder)


def penguins(folder: Path) -> Rows:
    rows = pd.read_csv(published("penguins")).sample(frac=1, random_state=0)
    rows[::2].to_csv(folder / "half.csv", index=False)
    rows[1::2].to_csv(folder / "other.csv", index=False)
    return synthesis(folder / "half.csv", folder / "other.csv", None, {"dcr": 60, "copies": 0}, folder)


def impute(folder: Path) -> Rows:
    """Every method sees the same numeric columns with the same fifth of their cells hidden, and nothing else."""
    truth = pd.read_csv(published("california_housing")).select_dtypes("number").dropna().reset_index(drop=True)
    hidden = np.random.default_rng(0).random(truth.shape) < 0.2
    gaps = truth.mask(hidden)
    gaps.to_csv(folder / "gaps.csv", index=False)
    rectiflow("train", folder / "gaps.csv", "-o", folder / "m.safetensors")
    rectiflow("impute", folder / "m.safetensors", folder / "gaps.csv", "-o", folder / "filled.csv")

    def standardised(rows: pd.DataFrame) -> pd.DataFrame:
        return (rows - gaps.mean()) / gaps.std()

    def error(filled: pd.DataFrame) -> float:
        return float(np.sqrt(np.mean((np.asarray(filled) - standardised(truth).to_numpy())[hidden] ** 2)))

    ours = error(standardised(pd.read_csv(folder / "filled.csv")))
    for peer in (IterativeImputer(random_state=0), KNNImputer()):
        theirs = error(peer.fit_transform(standardised(gaps)))
        yield ["RMSE", f"{ours:.3f}", f"{type(peer).__name__} {theirs:.3f}", verdict("lower", ours < theirs)]


def scale(folder: Path) -> Rows:
    pd.concat([pd.read_csv(published("adult-train"))] * 10).to_csv(folder / "large.csv", index=False)

    def seconds_per_step(table: Path) -> float:
        options = ["--width", 256, "--batch", 1024, "-o", folder / "m.safetensors"]
        short, long = (rectiflow("train", table, "--steps", steps, *options)["seconds"] for steps in (50, 450))
        return float(long - short) / 400

    small, large = seconds_per_step(published("adult-train")), seconds_per_step(folder / "large.csv")
    yield ["step, 10x the rows", duration(large), f"1x: {duration(small)}", verdict("within 15%", large < 1.15 * small)]


def main() -> None:
    parts: dict[str, Callable[[Path], Rows]] = {f.__name__: f for f in (adult, magic, penguins, impute, scale)}
    with tempfile.TemporaryDirectory() as folder:
        rows = ([name, *row] for name in sys.argv[1:] or parts for row in parts[name](Path(folder)))
        print_table(["Table", "Figure", "Rectiflow", "Beside", "Target"], rows)


if __name__ == "__main__":
    main()
