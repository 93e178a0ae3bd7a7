"""Every option of every method, declared once: for `fit`, for the command line and for the block in Companion.

After a change, packaging/block_definitions.py brings the block's definition up to date.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..errors import InputError, number, whole

_SCANNING = ("music", "capon", "bartlett")
_TEXTBOOK = ("root-music", "esprit", *_SCANNING)


class Option(NamedTuple):
    flag: str
    label: str  # in Companion
    meaning: str
    methods: tuple[str, ...]  # none stands for all
    kind: type
    default: Any = None  # None leaves it to the method
    allowed: tuple[Any, ...] = (0, math.inf)  # the least and the most of a number, or each choice of a text
    ideal_only: bool = False  # whether a method that has a ``response`` takes it only with the ideal one

    def suits(self, method: str) -> bool:
        return not self.methods or method in self.methods

    def checked(self, name: str, value: Any) -> Any:
        if value is None or self.kind is bool:
            return self.default if value is None else bool(value)
        if self.kind is not str:
            return (whole if self.kind is int else number)(name, value, *self.allowed)
        if value not in self.allowed:
            raise InputError(f"the {name} is {' or '.join(self.allowed)}, not {value!r}")
        return value


OPTIONS = {
    "max_sigma_deg": Option(
        "--max-sigma", "Widest Trusted Sigma (deg)", "the widest sigma that is trusted, in degrees", (), float, 10.0
    ),
    "response": Option(
        "--response",
        "Response",
        "the learned response, or the ideal array's through the channels' gains",
        _SCANNING,
        str,
        "learned",
        ("learned", "ideal"),
    ),
    "forward_backward": Option(
        "--forward-backward",
        "Forward-Backward",
        "average each frame with its reverse, for coherent sources",
        _TEXTBOOK,
        bool,
        False,
        ideal_only=True,
    ),
    "smoothing": Option(
        "--smoothing",
        "Subarray Size",
        "elements in each smoothed subarray of a line; 0 is off",
        _TEXTBOOK,
        int,
        0,
        (0, 32),
        True,
    ),
    "depth": Option("--depth", "Depth", "hidden layers of the network", ("ntk-prf", "ntk"), int, 3, (1, 20)),
    "class_deg": Option(
        "--class-width",
        "Class Width (0 = step)",
        "degrees in a class; by default the sweep's step",
        ("ls-svm",),
        float,
        None,
        (1e-3, math.inf),
    ),
    "auxiliary": Option(
        "--auxiliary", "Auxiliary Elements", "elements at each end that only couple", ("aux-array",), int, None, (1, 15)
    ),
    "iterations": Option("--iterations", "Iterations", "steps of training", ("dnn", "dnn-prf"), int, None, (1, 10**7)),
}


def suited(method: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a form's options that this method takes. The form hides the rest."""
    learned = OPTIONS["response"].suits(method) and given.get("response") != "ideal"
    return {
        name: value
        for name, value in given.items()
        if OPTIONS[name].suits(method) and not (OPTIONS[name].ideal_only and learned)
    }


def options_of(method: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """All of a method's options: those given, checked, and the defaults of the rest."""
    own = {name: option for name, option in OPTIONS.items() if option.suits(method)}
    if unknown := given.keys() - own.keys():
        raise InputError(f"{method} has no option {min(unknown)!r}")
    return {name: option.checked(name, given.get(name)) for name, option in own.items()}
