"""The shipped flowgraphs, and compiling and driving them."""

import json
import os

import yaml

from support import ROOT, execute, python, succeeded

FLOWGRAPHS = {path.stem: path for path in sorted([*ROOT.glob("examples/*.grc"), *ROOT.glob("calibration_tools/*.grc")])}
RELEASED = {path.stem: path for path in sorted(ROOT.glob("tests/data/0.2.0/flowgraphs/*.grc"))}
TWO = "source=55&source=118"


def compiled(folder, *flowgraphs):
    """grcc drops an unknown block and still succeeds, so each program must be run too."""
    succeeded(execute("grcc", "-o", folder, *flowgraphs))
    return {path.stem: path for path in folder.glob("*.py")}


def edited(name, folder, *more, **changes):
    """A copy of a shipped flowgraph, with new parameters for the blocks that are named, and ``more`` blocks."""
    graph = yaml.safe_load(FLOWGRAPHS[name].read_text())
    for block in graph["blocks"]:
        block["parameters"] |= changes.get(block["name"], {})
    states = {"coordinate": [0, 0], "rotation": 0, "state": "enabled"}
    graph["blocks"] += [{"name": name, "id": kind, "parameters": own, "states": states} for name, kind, own in more]
    (path := folder / f"{name}.grc").write_text(yaml.safe_dump(graph))
    return path


def driven(script, scenario, *options, screen, **variables):
    """What the window showed. See drive_window.py."""
    result = python(ROOT / "tests/drive_window.py", script, scenario, *options, env=os.environ | screen | variables)
    return json.loads(succeeded(result).stdout.splitlines()[-1])
