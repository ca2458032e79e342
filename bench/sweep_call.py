"""Times one job of sweep.py as a call of the Python package, with its inputs in memory, and prints the seconds."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import BUILD, seconds_per_call

sys.path.insert(0, str(BUILD / "python"))
import rectiflow

RENAMED = {"train": "fit", "eval": "evaluate", "logprob": "log_prob", "as": "as_", "pair-steps": "pair_steps"}
OUTPUTS = {"report": ["out.html"], "export": ["out.onnx"]}


def opened(name: str) -> object:
    if name.endswith(".csv"):
        return pd.read_csv(name)
    return np.load(name) if name.endswith(".npy") else rectiflow.load(name)


def prepared(command: str, files: list[str], options: dict[str, str]) -> Callable[[], object]:
    inputs = [opened(name) for name in files]
    owner = inputs.pop(0) if isinstance(inputs[0], rectiflow.Flow) else rectiflow
    named: dict[str, Any] = {RENAMED.get(name, name): int(v) if name == "n" else v for name, v in options.items()}
    if command not in ("inspect", "couple", "export"):
        named["progress"] = False
    return partial(getattr(owner, RENAMED.get(command, command)), *inputs, *OUTPUTS.get(command, []), **named)


if __name__ == "__main__":
    work = prepared(**json.loads(Path("job.json").read_text()))
    start = time.perf_counter()
    work()
    first = time.perf_counter() - start
    # Google Benchmark also repeats only what takes less than this.
    print(first if first > 0.2 else seconds_per_call(work, repeats=1))
