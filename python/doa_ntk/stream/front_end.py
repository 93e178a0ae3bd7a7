"""All the stages from a device's chunks to frames, for programs that have no flowgraph to wire them."""

from collections.abc import Iterable, Iterator, Sequence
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

    def push(self, chunk: Chunk) -> list[Frames]:
        chunk = self._integrity.push(chunk)
        return [frames for selector, framer in self._chains for frames in framer.push(selector.push(chunk))]

    def frames(self, chunks: Iterable[Chunk]) -> Iterator[Frames]:
        """All the frames of a device, for as long as they are wanted."""
        for chunk in chunks:
            yield from self.push(chunk)
