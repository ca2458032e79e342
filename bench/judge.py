"""The independent judge and the public data, which are not part of the project."""

import importlib.util
import os
from pathlib import Path
from types import ModuleType


def folder_from(variable: str) -> Path:
    if variable not in os.environ:
        print(f"Skipped: {variable} is not set. See docs/performance.md.")
        raise SystemExit(0)
    return Path(os.environ[variable])


def load_judge(name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, folder_from("RECTIFLOW_JUDGE") / f"{name}.py")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
