"""Flows trained on optimal-transport pairs, beside torchcfm's OT-CFM: the 2-D table of Tong et al., single cells with
a day left out, and conditional generation."""

import itertools
import time
from collections.abc import Callable, Iterator
from types import ModuleType

import numpy as np
import torch
from harness import duration, print_table, rectiflow, seconds_per_call, verdict
from inputs import shared_inputs
from judge import folder_from, load_judge
from numpy.typing import NDArray
from torch import Tensor
from torchcfm.conditional_flow_matching import ExactOptimalTransportConditionalFlowMatcher
from torchcfm.models import MLP

Array = NDArray[np.floating]
# Source, target, and the best published W2 and normalised path energy (arXiv 2307.03672).
TABLE = (
    ("normal", "8gaussians", 0.275, 0.016),
    ("wide-moons", "wide-8gaussians", 0.601, 0.015),
    ("normal", "moons", 0.124, 0.053),
    ("normal", "scurve", 0.128, 0.027),
)
SEEDS = 5
POOL, TEST = 100_000, 10_000
PEER_STEPS, PEER_BATCH = 19_000, 512
DAYS = (2, 3, 4, 7)
CELL_STEPS, CELL_BATCH = 10_000, 256


def peer_trainer(stages: list[Tensor], times: list[float], batch: int) -> tuple[torch.nn.Module, Callable[[], None]]:
    """torchcfm's own network and loop. Each step pairs a batch across every gap."""
    model = MLP(stages[0].shape[1], w=64, time_varying=True)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    matcher = ExactOptimalTransportConditionalFlowMatcher(sigma=0.1)

    def step() -> None:
        inputs, targets = [], []
        for (start, first), (end, second) in itertools.pairwise(zip(times, stages, strict=True)):
            x0, x1 = (rows[torch.randint(len(rows), (batch,))] for rows in (first, second))
            t, x, velocity = matcher.sample_location_and_conditional_flow(x0, x1)
            inputs.append(torch.cat([x, (start + (end - start) * t)[:, None]], 1))
            targets.append(velocity / (end - start))
        optimizer.zero_grad()
        torch.autograd.backward(torch.nn.functional.mse_loss(model(torch.cat(inputs)), torch.cat(targets)))
        optimizer.step()

    return model, step


def exact_w2(first: Array, second: Array) -> float:
    """By our own assignment, which bench/couple.py checks against SciPy: the judge takes minutes at this size."""
    with shared_inputs(a=first, b=second) as folder:
        return float(np.sqrt(rectiflow("couple", folder / "a.npy", folder / "b.npy", "-o", folder / "j.npy")["cost"]))


def one_seed(judge: ModuleType, source: str, target: str, seed: int) -> list[float]:
    """W2, its floor, normalised path energy and seconds."""
    rng = np.random.default_rng(seed)

    def draw(name: str, rows: int) -> Array:
        points: Array = judge.make(name, rows, int(rng.integers(2**31)))
        return points

    start, end = draw(source, TEST), draw(target, TEST)
    with shared_inputs(source=draw(source, POOL), target=draw(target, POOL), start=start) as folder:
        model = folder / "model.safetensors"
        options = ("--source", folder / "source.npy", "--coupling", "ot", "--seed", seed)
        seconds = rectiflow("train", folder / "target.npy", "-o", model, *options)["seconds"]
        rectiflow("transport", model, folder / "start.npy", "--frames", 33, "-o", folder / "frames.npy")
        frames = np.load(folder / "frames.npy")
    pool = draw(target, 10 * POOL)
    floor = exact_w2(*(pool[rng.choice(len(pool), TEST)] for _ in range(2)))
    return [exact_w2(frames[-1], end), floor, judge.energy(frames, exact_w2(start, end)), seconds]


def published_table(judge: ModuleType) -> Iterator[list[object]]:
    for source, target, best_w2, best_energy in TABLE:
        w2, floor, energy, seconds = np.mean([one_seed(judge, source, target, seed) for seed in range(SEEDS)], 0)
        stages = [torch.tensor(judge.make(name, TEST, 0), dtype=torch.float32) for name in (source, target)]
        peer = PEER_STEPS * seconds_per_call(peer_trainer(stages, [0, 1], PEER_BATCH)[1])
        yield [
            f"{source} to {target}",
            verdict(f"{w2:.3f} (floor {floor:.3f}), {best_w2}", w2 <= max(best_w2, 1.15 * floor)),
            verdict(f"{energy:.3f}, {best_energy}", energy <= best_energy),
            verdict(
                f"{duration(seconds)} against {duration(peer)} (1/{peer / seconds:.0f}), 1/30", peer / seconds >= 30
            ),
        ]


def peer_prediction(cells: dict[int, Array], left_out: int, before: int) -> tuple[Array, float]:
    days = [day for day in DAYS if day != left_out]
    model, step = peer_trainer([torch.tensor(cells[day]) for day in days], [*map(float, days)], CELL_BATCH)
    started = time.perf_counter()
    for _ in range(CELL_STEPS):
        step()
    seconds = time.perf_counter() - started
    x, length = torch.tensor(cells[before]), (left_out - before) / 100
    with torch.no_grad():
        for k in range(100):
            x = x + length * model(torch.cat([x, torch.full((len(x), 1), before + (k + 0.5) * length)], 1))
    return x.numpy(), seconds


def single_cells(judge: ModuleType) -> Iterator[list[object]]:
    raw = {day: np.load(folder_from("RECTIFLOW_TEST_DATA") / "cells" / f"cite-day{day}.npy")[:, :5] for day in DAYS}
    pooled = np.concatenate(list(raw.values()))
    cells = {day: ((rows - pooled.mean(0)) / pooled.std(0)).astype(np.float32) for day, rows in raw.items()}
    course = np.concatenate([np.c_[np.full(len(rows), day), rows] for day, rows in cells.items()])
    for before, left_out in ((2, 3), (3, 4)):
        with shared_inputs(course=course) as folder:
            data, model = folder / "course.npy", folder / "model.safetensors"
            seconds = rectiflow("train", data, "-o", model, "--time", 1, "--leave-out", left_out)["seconds"]
            rectiflow("transport", model, data, "--from", before, "--to", left_out, "-o", folder / "out.npy")
            ours = judge.distance(np.load(folder / "out.npy"), cells[left_out], 1)
        predicted, peer_seconds = peer_prediction(cells, left_out, before)
        theirs = judge.distance(predicted, cells[left_out], 1)
        met = verdict("no worse, in a tenth of the time", ours <= theirs and seconds <= peer_seconds / 10)
        yield [left_out, f"{ours:.3f} in {duration(seconds)}", f"{theirs:.3f} in {duration(peer_seconds)}", met]


def conditional(judge: ModuleType) -> Iterator[list[object]]:
    """Moons that are shifted by a class, or by a continuous value. The distance is between joint distributions."""
    rng = np.random.default_rng(0)

    def rows(condition: Array) -> Array:
        points: Array = np.c_[
            condition, judge.make("moons", len(condition), int(rng.integers(2**31))) + 2 * condition[:, None]
        ]
        return points

    for kind, values in (("--labels", rng.integers(4, size=50_000)), ("--given", rng.uniform(0, 3, 50_000))):
        asked = np.sort(values[:4000])
        real = rows(asked.astype(float))
        data = rows(values.astype(float))
        with shared_inputs(
            data=data[:, 1:] if kind == "--labels" else data, labels=values[:, None], asked=asked[:, None]
        ) as folder:
            model, out = folder / "model.safetensors", folder / "out.npy"
            by_class = [
                ("--label", c, "-n", n, "--seed", c) for c, n in zip(*np.unique(asked, return_counts=True), strict=True)
            ]
            requests = by_class if kind == "--labels" else [("--given", folder / "asked.npy")]
            found = {}
            for coupling in ("independent", "ot"):
                what = folder / "labels.npy" if kind == "--labels" else 1
                rectiflow("train", folder / "data.npy", "-o", model, kind, what, "--coupling", coupling)
                for steps, solver in ((32, "midpoint"), (1, "euler")):
                    parts = []
                    for request in requests:
                        rectiflow("sample", model, "-o", out, "--steps", steps, "--solver", solver, *request)
                        parts.append(np.load(out)[:, -2:])
                    found[coupling, steps] = exact_w2(np.c_[asked, np.concatenate(parts)], real)
        floor = exact_w2(rows(asked.astype(float)), real)
        good = (
            found["ot", 32] <= max(found["independent", 32], 1.15 * floor) and found["ot", 1] < found["independent", 1]
        )
        cells = [f"{found['ot', steps]:.3f} / {found['independent', steps]:.3f}" for steps in (32, 1)]
        yield [kind, *cells, f"{floor:.3f}", verdict("no worse at many steps, better at one", good)]


def main() -> None:
    torch.manual_seed(0)
    judge = load_judge("points")
    print_table(
        [f"Mean of {SEEDS} seeds", "W2, target", "Path energy, target", "Training, target"], published_table(judge)
    )
    print_table(["Condition", "W2 at 32 steps, OT / independent", "At one step", "Floor", "Target"], conditional(judge))
    print_table(["Day left out", "Our W1", "torchcfm's W1", "Target"], single_cells(judge))


if __name__ == "__main__":
    main()
