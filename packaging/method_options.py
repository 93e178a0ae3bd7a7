"""Writes the methods and their options into the DoA Estimator's definition, between its ``generated`` marks.

./run python packaging/method_options.py
"""

import re
from pathlib import Path

from doa_ntk.estimators import LIVE
from doa_ntk.estimators.options import OPTIONS

DEFINITION = Path(__file__).resolve().parents[1] / "grc" / "doa_ntk_estimator.block.yml"
OFFERED = {name: option for name, option in OPTIONS.items() if any(map(option.suits, LIVE))}
KINDS = {str: "enum", bool: "bool", int: "int", float: "real"}


def condition(option):
    """When the block shows and passes an option."""
    methods = tuple(filter(option.suits, LIVE))
    scanning = tuple(filter(OPTIONS["response"].suits, methods)) if option.ideal_only else ()
    ideal = f" and (method not in {scanning} or response == 'ideal')" * bool(scanning)
    return f"method in {methods}{ideal}" if option.methods else "True"


def parameters():
    yield f"    options: [{', '.join(LIVE)}]"
    for name, option in OFFERED.items():
        yield from (f"-   id: {name}", f"    label: {option.label}", f"    dtype: {KINDS[option.kind]}")
        yield f"    default: '{0 if option.default is None else option.default}'"
        if option.kind is str:
            yield f"    options: [{', '.join(option.allowed)}]"
        if option.kind is bool:
            yield from ("    options: ['False', 'True']", "    option_labels: ['No', 'Yes']")
        yield f"    hide: ${{ 'none' if {condition(option)} else 'all' }}" if option.methods else "    hide: part"


def assertions():
    for name, option in OFFERED.items():
        if option.kind in (int, float):
            low, high = option.allowed
            unset = f"{name} == 0 or " * (option.default is None)
            yield f"- ${{ {unset}{low:g} <= {name} <= {min(high, 1e9):g} }}"


def arguments():
    for name, option in OFFERED.items():
        value = f"'${{{name}}}'" if option.kind is str else f"${{{name}}}" + " or None" * (option.default is None)
        yield from (f"        % if {condition(option)}:", f"                '{name}': {value},", "        % endif")


def documentation():
    for option in OFFERED.values():
        yield f"    {option.label}: {option.meaning}."


def current():
    """The definition as it should be."""
    text = DEFINITION.read_text("utf-8")
    for part in (parameters, assertions, arguments):
        marked = rf"(?s)(# generated {part.__name__}\n).*?(^ *#+ end\n)"
        text = re.sub(marked, lambda found, part=part: found[1] + "\n".join([*part(), found[2]]), text, flags=re.M)
    listed = r"(?s)(    Options of the methods:\n).*?(\nfile_format)"
    return re.sub(listed, lambda found: found[1] + "".join(f"  {line}\n" for line in documentation()) + found[2], text)


if __name__ == "__main__":
    DEFINITION.write_text(current(), "utf-8")
