"""Alignment as a stage, for a source that does not align itself: a new `Aligner` after every break."""

import json
import logging
import math
from collections.abc import Mapping
from typing import Any

from ...errors import InputError
from ..records import Chunk, Segment
from .aligner import Aligner
from .reference import Reference

log = logging.getLogger(__name__)


class AlignmentStage:
    """``state`` is ``streaming``, or else says why not. ``drops`` counts the breaks that were no retune."""

    def __init__(self, channels: int, reference: Reference) -> None:
        if reference.kind == "internal":
            raise InputError("the Align block has no transmitter of its own: its reference is code or noise")
        self._channels, self._reference = channels, reference
        self._aligner: Aligner | None = None
        self._origin, self._seen, self._proven = Segment(), 0, False
        self.state, self.drops = "aligning", 0

    def command(self, command: Mapping[str, Any]) -> None:
        if "realign" in command:
            self.close()

    def close(self) -> None:
        """Turn the reference off. Any more samples start a new alignment."""
        aligner, self._aligner = self._aligner, None
        if aligner:
            aligner.close()

    def push(self, chunk: Chunk) -> list[Chunk]:
        if chunk.segment:
            self.drops += bool(self._aligner) and not abs(chunk.segment.frequency_hz - self._origin.frequency_hz) > 0
            self.close()
            self._origin, self._seen = chunk.segment, 0
        if not self._aligner:
            self._origin, self._seen = self._origin.later(self._seen), 0
            if math.isnan(self._origin.sample_rate_hz):
                raise InputError(
                    "the sample rate is unknown: the source does not tag it, so give it to the Align block"
                )
            self._aligner = Aligner(self._channels, self._origin.sample_rate_hz, self._reference, patient=self._proven)
        self._seen += chunk.size
        aligned = []
        for piece, position in self._aligner.push(chunk.samples):
            if piece.segment:
                bandwidth = self._origin.bandwidth * piece.segment.bandwidth
                segment = self._origin.later(position)._replace(bandwidth=bandwidth, length=math.inf, inspected=True)
                settings = json.dumps(json.loads(segment.settings) | {"aligns": True, "phase_epoch": ""})
                piece = piece._replace(segment=segment._replace(settings=settings))
            for fault in chunk.faults:  # the channels have moved against each other, so it may be anywhere near
                piece = piece.faulty(fault.status)
            aligned.append(piece)
            self._proven = True
        slip = aligned[-1].slip if aligned else ""
        state = f"sample slip: {slip}" if slip else self._aligner.problem or "streaming"
        if state not in (self.state, "streaming", "aligning"):
            log.warning("Align: %s", state)
        self.state = state
        return aligned
