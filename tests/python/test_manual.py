import re

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from conftest import ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/export.md"])
def test_the_python_examples_run(flow, points, rng, page):
    flow.export("m.onnx", steps=2)
    variables = {"data": points, "frame": pd.DataFrame(points), "x0": points[:50], "x1": points[50:100]}
    variables |= {"rng": rng, "np": np, "onnxruntime": onnxruntime}
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    exec(re.sub(r'budget="\w+"', "steps=5", code), variables)
    assert variables["rows"].shape == (1000, 2)
