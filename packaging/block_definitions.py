"""Writes what the blocks' definitions would otherwise repeat, between their ``generated`` marks.

Those are each block's templates, from its parameters; and the DoA Estimator's methods and their options.

./run python packaging/block_definitions.py
"""

import re
import textwrap
from pathlib import Path

import yaml

from doa_ntk import blocks
from doa_ntk.estimators import LIVE
from doa_ntk.estimators.options import OPTIONS

DEFINITIONS = sorted((Path(__file__).resolve().parents[1] / "grc").glob("*.block.yml"))
CLASSES = {kind.title: name for name, kind in vars(blocks).items() if isinstance(kind, type) and hasattr(kind, "title")}
OFFERED = {name: option for name, option in OPTIONS.items() if any(map(option.suits, LIVE))}
KINDS = {str: "string", bool: "bool", int: "int", float: "real"}
WRAPPING = {"initial_indent": " " * 12, "subsequent_indent": " " * 12, "break_long_words": False}
#: The parameters that are no argument of their own name.
ARGUMENTS = {
    "gui_hint": [],
    "trigger": ["'automatic': ${trigger == 'automatic'}", "'windowed': ${trigger == 'window'}"],
}


def shown(option):
    """When the block shows an option. `options.suited` passes the same ones."""
    methods = tuple(filter(option.suits, LIVE))
    scanning = tuple(filter(OPTIONS["response"].suits, methods)) if option.ideal_only else ()
    return f"method in {methods}" + f" and (method not in {scanning} or response == 'ideal')" * bool(scanning)


def parameters(_):
    yield f"    options: [{', '.join(LIVE)}]"
    for name, option in OFFERED.items():
        yield from (f"-   id: {name}", f"    label: {option.label}", f"    dtype: {KINDS[option.kind]}")
        yield f"    default: '{0 if option.default is None else option.default}'"
        if option.kind is str:
            yield f"    options: [{', '.join(option.allowed)}]"
        if option.kind is bool:
            yield from ("    options: ['False', 'True']", "    option_labels: ['No', 'Yes']")
        yield f"    hide: ${{ 'none' if {shown(option)} else 'all' }}" if option.methods else "    hide: part"


def assertions(_):
    yield f"- ${{ method in {LIVE} }}"
    for name, option in OFFERED.items():
        if option.kind in (int, float):
            low, high = option.allowed
            unset = f"{name} == 0 or " * (option.default is None)
            yield f"- ${{ {unset}{low:g} <= {name} <= {min(high, 1e9):g} }}"


def templates(definition):
    """One dictionary both places the block and, when a variable changes, is followed."""
    own = {parameter["id"]: parameter for parameter in definition["parameters"]}
    options = OFFERED if "method" in own else {}

    def entry(name):
        value = f"'${{{name}}}'" if own[name]["dtype"] == "enum" else f"${{{name}}}"
        return f"'{name}': {value}" + " or None" * (name in options and options[name].default is None)

    entries = [each for name in own if name not in options for each in ARGUMENTS.get(name, [entry(name)])]
    if options:
        entries.append("'options': {" + ", ".join(map(entry, options)) + "}")
    unbroken = re.sub(r"(?<!,) ", "~", ", ".join(entries))
    typed = [line.replace("~", " ") for line in textwrap.wrap(unbroken + "})", 116, **WRAPPING)]
    yield from ("    imports: import doa_ntk.blocks", "    make: |-")
    yield from (f"        doa_ntk.blocks.Placed(self, doa_ntk.blocks.{CLASSES[definition['label']]}, {{", *typed)
    if "gui_hint" in own:
        window = ["self._${id}_win = self.${id}.qwidget()", "${gui_hint() % ('self._%s_win' % id)}"]
        window = ["% if trigger == 'window':", *window, "% endif"] if "trigger" in own else window
        yield from (f"        {line}" for line in window)
    yield from ("    callbacks:", "    - |-", "        self.${id}.follow({", *typed)


def current(path):
    """The definition as it should be."""
    text = path.read_text("utf-8")
    for part in (parameters, assertions, templates):
        marked = rf"(?sm)(# generated {part.__name__}\n).*?(^# end\n)"
        lines = part(yaml.safe_load(text))
        text = re.sub(marked, lambda found, lines=lines: found[1] + "\n".join([*lines, found[2]]), text)
    meanings = "".join(f"      {option.label}: {option.meaning}.\n" for option in OFFERED.values())
    listed = r"(?s)(    Options of the methods:\n).*?(\nfile_format)"
    return re.sub(listed, lambda found: found[1] + meanings + found[2], text)


if __name__ == "__main__":
    for path in DEFINITIONS:
        path.write_text(current(path), "utf-8")
