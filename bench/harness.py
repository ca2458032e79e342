"""What every benchmark shares: timing, running our programs, and printing figures beside their targets."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("RECTIFLOW_BUILD", Path(__file__).parent.parent / "build")).resolve()
REPEATS = 5


def seconds_per_call(work: Callable[[], object], at_least: float = 0.2, repeats: int = REPEATS) -> float:
    """The median over `repeats` runs of `at_least` seconds each, after a call to warm up."""
    work()
    times = []
    for _ in range(repeats):
        calls, start = 0, time.perf_counter()
        while calls == 0 or time.perf_counter() - start < at_least:
            work()
            calls += 1
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times)


def library_timing(program: str, case: str, repeats: int = REPEATS) -> dict[str, float]:
    """Runs one case of bench/PROGRAM.cpp as `seconds_per_call` would. Gives its counters and `seconds`."""
    flags = [f"filter=^{case}(/real_time)?$", f"repetitions={repeats}", "min_time=0.2", "format=json"]
    output = subprocess.check_output([BUILD / f"bench_{program}", *(f"--benchmark_{flag}" for flag in flags)])
    runs = sorted(
        (r for r in json.loads(output)["benchmarks"] if r["run_type"] == "iteration"), key=lambda r: r["real_time"]
    )
    median = runs[len(runs) // 2]
    unit = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}[median["time_unit"]]
    return {k: v for k, v in median.items() if isinstance(v, float)} | {"seconds": median["real_time"] * unit}


def peak_flops(precision: str) -> float:
    """The machine's limit in "f32", or in the "best" precision that it has: the fastest case of bench/peak.cpp."""
    runs = [library_timing("peak", f"{case}/{precision}", 3) for case in ("registers", "product")]
    return max(run["flops"] / run["seconds"] for run in runs)


def rectiflow(*arguments: object) -> dict[str, Any]:
    """Runs the command line and gives the object that it prints."""
    done = subprocess.run([BUILD / "rectiflow", *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def process_cost(*command: object) -> tuple[float, float]:
    """Seconds and peak megabytes. A small parent measures them, because a child's peak starts from its parent's."""
    parent = "import resource as r, subprocess as s, sys, time; start = time.perf_counter();"
    parent += "s.run(sys.argv[1:], check=True, capture_output=True);"
    parent += "print(time.perf_counter() - start, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    seconds, kilobytes = subprocess.check_output([sys.executable, "-S", "-c", parent, *map(str, command)]).split()
    return float(seconds), int(kilobytes) / 1e3


def peak_megabytes(*command: object) -> float:
    return process_cost(*command)[1]


def duration(seconds: float) -> str:
    scale, unit = next(((s, u) for s, u in ((1.0, "s"), (1e-3, "ms")) if seconds >= s), (1e-6, "µs"))
    return f"{seconds / scale:.3g} {unit}"


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'missed'}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, each row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
