"""What the readout of each source says."""

from collections.abc import Sequence

from ..pipeline.rose import Rose
from ..pipeline.screen import LiveState, Needle
from ..util.angles import wrap
from . import theme
from .readouts import Card

_NO_CLUTTER_DB = -35.0  # noise alone often leaves this much
_LINES, _CARDS = 4, 3  # that can be read; live sources get a card beyond that


def colour_of(needle: Needle) -> str:
    return theme.source_colour(needle.number + 3 * needle.channel) if needle.trusted else theme.DIM


def cards(state: LiveState, rose: Rose, needles: Sequence[Needle], held: Sequence[tuple[Needle, float]]) -> list[Card]:
    """The live ones in a steady order, then those that are held."""
    live = [_live(state, rose, each) for each in sorted(needles, key=lambda needle: (needle.channel, needle.number))]
    return live + [_held(state, rose, *each) for each in held]


def room_for_held(needles: Sequence[Needle]) -> int:
    return max(_CARDS - len(needles), 0)


def _title(state: LiveState, needle: Needle) -> str:
    name = f"{needle.frequency_hz / 1e6:.3f} MHz" if len(state.frequencies_hz) > 1 else f"Source {needle.number}"
    return f"{name}   ±{needle.sigma_deg:.2f}°"


def _live(state: LiveState, rose: Rose, needle: Needle) -> Card:
    reading_deg = float(rose.reading(needle.angle_deg))
    clutter = "no clutter seen" if needle.clutter_db < _NO_CLUTTER_DB else f"clutter {needle.clutter_db:.0f} dB"
    lines = [
        (_title(state, needle) + "   not trusted" * (not needle.trusted), theme.TEXT),
        (f"SNR {needle.snr_db:.0f} dB   {clutter}", theme.TEXT),
    ]
    if rose.north_up:
        lines.append((f"true; {needle.angle_deg:.1f}° on the array", theme.DIM))
    for name, angles_deg, tint in (
        ("○ truth", state.radio.truth_deg, theme.TEXT),
        (f"● {state.baseline_name}", state.baseline_deg, theme.BASELINE),
    ):
        if angles_deg:
            readings_deg = rose.reading(angles_deg)
            lines.append((f"{name}  {readings_deg[abs(wrap(readings_deg - reading_deg)).argmin()]:.1f}°", tint))
    if rose.is_line:
        lines.append((f"or {rose.mirror(needle.angle_deg):.1f}°, behind the array", theme.DIM))
    return Card(f"{reading_deg:.1f}°", colour_of(needle), tuple(lines[:_LINES]))


def _held(state: LiveState, rose: Rose, needle: Needle, age_s: float) -> Card:
    unit, size_s = next(each for each in (("h", 3600), ("min", 60), ("s", 1)) if age_s >= 2 * each[1] or each[1] == 1)
    when = f"{age_s // size_s:.0f} {unit} " + ("before the end" if state.radio.ended else "ago")
    lines = (_title(state, needle), theme.DIM), (f"last heard {when}", theme.TEXT)
    return Card(f"{rose.reading(needle.angle_deg):.1f}°", theme.HELD, lines)
