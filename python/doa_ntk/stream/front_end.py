"""All the stages from a device's chunks to frames, for programs that have no flowgraph to wire them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from .channels import Selector
from .framing import Framer
from .integrity import Integrity
from .records import Chunk, Frames

WHOLE_BAND = ((0.0, 0.0),)


class FrontEnd:
    """``selected`` holds the offset and width of each channel, and ``framing`` is as for `Framer`."""

    def __init__(
        self, channels: int, snapshots: int, selected: Sequence[tuple[float, float]] = (), **framing: Any
    ) -> None:
        self._integrity = Integrity(channels)
        self.filters = bool(selected or framing.get("bursts"))  #: whether it has work enough for a core of its own
        self._chains = [
            (Selector(*channel, number), Framer(channels, snapshots, **framing))
            for number, channel in enumerate(selected or WHOLE_BAND)
        ]

    def push(self, chunk: Chunk, each: Callable[..., Iterable[list[Frames]]] = map) -> list[Frames]:
        """``each`` may be a pool's ``map``, to filter several channels at once."""
        chunk, each = self._integrity.push(chunk), each if len(self._chains) > 1 else map
        made = each(lambda chain: chain[1].push(chain[0].push(chunk)), self._chains)
        return [frames for own in made for frames in own]

    def frames(self, chunks: Iterable[Chunk]) -> Iterator[Frames]:
        """All the frames of a device, for as long as they are wanted."""
        for chunk in chunks:
            yield from self.push(chunk)
