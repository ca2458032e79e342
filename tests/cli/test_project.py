import re

from conftest import ROOT

# Lowest first, as in docs/architecture.md.
LAYERS = [
    "core",
    "simd",
    "graph",
    "backends couplings data",
    "nets paths solvers",
    "train metrics",
    "model",
    "report export",
]


def test_a_folder_includes_only_folders_below_it():
    level = {folder: row for row, folders in enumerate(LAYERS) for folder in folders.split()}
    for path in (ROOT / "src").rglob("*.[ch]pp"):
        own = path.relative_to(ROOT / "src").parts[0]
        for other in re.findall(r'#include "(\w+)/', path.read_text()):
            assert other in (own, "rectiflow") or level[other] < level[own], f"{path} includes {other}"
