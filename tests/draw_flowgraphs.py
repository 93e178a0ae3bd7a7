"""Lays flowgraphs out as Companion does, and prints each block's box and any errors as JSON. It needs a screen.

python draw_flowgraphs.py FILE... [--png FOLDER]
"""

import argparse
import json
from importlib import import_module
from pathlib import Path
from unittest.mock import MagicMock

import cairo
import gi
from gnuradio import gr


def companion():
    gi.require_versions({"Gtk": "3.0", "PangoCairo": "1.0"})
    parts = gr.major_version(), gr.api_version(), gr.minor_version()
    platform = import_module("gnuradio.grc.gui.Platform").Platform(
        version=gr.version(), version_parts=parts, prefs=gr.prefs(), install_prefix=gr.prefix()
    )
    canvas = import_module("gnuradio.grc.gui.canvas.flowgraph")
    canvas.Gtk = canvas._ContextMenu = MagicMock()  # there is no main window to hang a menu on
    for toggle in vars(canvas.Actions).values():
        if getattr(toggle, "preference_name", None):
            toggle.set_active(bool(toggle.default))
    platform.build_library()
    return platform


def laid_out(platform, path):
    flowgraph = platform.make_flow_graph(str(path))
    flowgraph.drawing_area = MagicMock(zoom_factor=1)
    flowgraph.rewrite()
    flowgraph.validate()
    flowgraph.update_elements_to_draw()
    flowgraph.create_labels(cairo.Context(cairo.ImageSurface(cairo.FORMAT_ARGB32, 1, 1)))
    flowgraph.create_shapes()
    return flowgraph


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--png", type=Path)
    args, platform, found = parser.parse_args(), companion(), {}
    for path in args.files:
        flowgraph = laid_out(platform, path)
        boxes = {block.name: list(block.get_extents()) for block in flowgraph.blocks}
        found[str(path)] = {
            "boxes": boxes,
            "errors": flowgraph.get_error_messages(),
            "links": len(flowgraph.connections),
        }
        if args.png:
            import_module("gnuradio.grc.gui.Utils").make_screenshot(flowgraph, str(args.png / f"{path.stem}.png"))
    print(json.dumps(found))
