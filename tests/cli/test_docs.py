import re
import subprocess

import numpy as np
import pytest
from conftest import ROOT

COMMAND = re.compile(r"^rectiflow ([^#\n]*)", re.MULTILINE)
PAGES = [page.name for page in sorted((ROOT / "docs").glob("*.md")) if COMMAND.search(page.read_text())]


def test_the_readmes_commands_work(run):
    readme = (ROOT / "README.md").read_text()
    fashion = re.search(r"^F=(\S+)", readme, re.MULTILINE)[1]
    commands = re.findall(r"^build/rectiflow ([^#\n]*)", readme, re.MULTILINE)
    assert len(commands) >= 7
    for command in commands:
        shortened = re.sub(r"--steps \d{4,}", "--steps 5", command)
        assert run(shortened.replace("$F", fashion))["seconds"] > 0


def write_the_files_that_the_manual_names(run, rng):
    for name in ("points", "before", "after", "test", "grid", "a", "b"):
        run.save(f"{name}.csv", rng.normal(size=(60, 2)), "x,y")
    run.save("trial.csv", rng.normal(size=(60, 3)), "dose,age,response")
    run.save("cells.csv", np.c_[[2, 3, 7] * 20, rng.normal(size=(60, 2))], "day,u,v")
    (run.folder / "classes.csv").write_text("a\nb\n" * 30)
    for name in ("patients", "gaps"):
        (run.folder / f"{name}.csv").write_text("region,age\n" + "north,31\nsouth,\nnorth,45\n" * 10)
    run.save("images.npy", rng.integers(256, size=(12, 8, 8), dtype=np.uint8))
    run("train images.npy -o images.safetensors --steps 1 --network mlp --width 8")
    (run.folder / "photos").mkdir()
    for name in ("photos/cat", "photos/dog", "sharp", "blurred", "new", "test"):
        run(f"sample images.safetensors -n 6 --steps 1 -o {name}")


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_commands_work(run, rng, page):
    write_the_files_that_the_manual_names(run, rng)
    for block in (ROOT / "docs" / page).read_text().split("```")[1::2]:
        commands = [re.sub(r"--budget \S+|--steps \d{3,}", "", command) for command in COMMAND.findall(block)]
        # An example that trains no model of its own gets a plain one.
        if commands and not commands[0].startswith("train"):
            images = page == "images.md" or "photos/" in block
            commands.insert(0, f"train {'photos' if images else 'points.csv'} -o m.safetensors")
            commands[0] += " --labels folders" * ("--guidance" in block)
        for command in commands:
            verb = command.split()[0]
            shorter = {"train": " --steps 2 --width 8", "reflow": " --steps 2", "distill": " --steps 2"}.get(verb, "")
            shorter += " --pairs 64" * (verb in ("reflow", "distill"))
            assert run(command.replace("--size 32", "--size 8") + shorter)["seconds"] > 0, command


def test_the_cpp_examples_compile():
    headers = "".join(f"#include <rectiflow/{header.name}>\n" for header in (ROOT / "include/rectiflow").iterdir())
    source = headers + "using namespace rectiflow;\n"
    given = "VelocityField& field, Matrix& x, const Data& data, const GaussianPath& path"
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for block in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL):
            functions, end, statements = re.sub(r"#include.*", "", block).rpartition("\n}\n")
            source += f"{functions}{end}void example_{len(source)}({given}) {{{{\n{statements}}}}}\n"
    assert source.count("void example_") >= 5
    compiler = ["c++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", "-x", "c++", "-"]
    done = subprocess.run(compiler, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
