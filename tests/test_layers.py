"""The package's layers, as docs/architecture.md lists them."""

import ast
import re
from importlib.util import resolve_name

from support import ROOT

PACKAGE = ROOT / "python/doa_ntk"
TABLE = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/architecture.md").read_text().partition("## Layout")[2], re.M)
LAYERS = [[name.strip("/").removesuffix(".py") for name in re.findall("`(.*?)`", row)] for row in TABLE]
DEPTH = {name: depth for depth, name in enumerate(name for layer in LAYERS for name in layer)}


def imports():
    """Each file, its part of the package, and every name that it imports: in functions and for type checkers too."""
    for path in PACKAGE.glob("**/*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                yield from ((path, parts[1], f"{module}.{alias.name}".split(".")) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path, parts[1], alias.name.split(".")) for alias in node.names)


IMPORTS = [each for each in imports() if not each[1].startswith("__")]


def test_the_page_lists_the_whole_package_and_nothing_else():
    assert set(DEPTH) == {path.stem for path in PACKAGE.iterdir() if not path.name.startswith("__")}


def test_imports_run_down_the_list():
    ours = [(path, part, name[1]) for path, part, name in IMPORTS if name[0] == "doa_ntk" and name[1] != "__version__"]
    assert len(ours) > 500
    assert [(str(path), other) for path, part, other in ours if DEPTH.get(other, -1) < DEPTH[part]] == []


def test_only_the_edges_know_of_gnu_radio_and_qt():
    def users(*libraries):
        return {path.stem if part == "devices" else part for path, part, name in IMPORTS if name[0] in libraries}

    assert users("gnuradio", "pmt") == {"cli", "blocks", "file_meta"}  # whose headers are serialised pmts
    assert users("PyQt5", "pyqtgraph") == {"cli", "display"}


def test_blocks_leave_the_maths_to_the_pipeline():
    used = {name[1] for _, part, name in IMPORTS if part == "blocks" and name[0] == "doa_ntk"}
    assert "pipeline" in used
    assert not used & {"dsp", "learning"}
