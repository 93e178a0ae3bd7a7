"""Calibration Recorder: covariances in, a calibration file out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..array import Array
from ..calibration import Calibration
from ..errors import InputError
from ..pipeline.radio_panel import RadioPanel
from ..sweeping.band_sweeper import BandSweeper
from ..sweeping.sweep import Progress
from ..sweeping.sweeper import Sweeper
from ..util import frequency_list
from ..util.files import PathLike, expanded
from . import hang_up
from .base import WORK_DONE, Message, vector
from .chain import WindowBlock, link_captures
from .covariance import Covariance
from .frame_tags import FramesReader
from .select import ChannelSelect
from .source import CoherentSource


class CalibrationRecorder(WindowBlock):
    """Takes a point each time the user presses Capture, and writes the file after every one.

    Inputs:
        Covariances.
        ``command``: ``capture`` takes the next planned angle, or the angle that it gives. ``drop`` removes one.
        ``status``: for the window, if the radio is in another flowgraph.

    Outputs:
        ``radio``: for the Coherent Source's ``command``, so that no stale sample enters a point and the simulator moves
        its transmitter. It finds a source in its own chain by itself.

    Args:
        path: the calibration to write.
        array: such as ``ula:6:0.0257``.
        angles: ``FIRST:LAST:STEP``, or a list; by default every 10°.
        snapshots: samples in each point: by default 20,000, or a brief look at each of ``frequencies``.
        overwrite: replace an existing file at the first capture. Otherwise one is an error.
        automatic: capture every angle without waiting, then end the flowgraph. For the simulator.
        on_progress: called on the block's thread after each capture.
        resume: add to an existing file, as `Sweep` describes.
        turning: which way your angles rise, seen from above. Maps need it.
        rotator: sweep unattended on this `Rotator`.
        transmitter: send a tone from this `ToneTransmitter` while the flowgraph runs.
        verifies: write this calibration, verified on the points, in place of the points.
        frequencies: take all of these at each angle, such as ``430MHz:438MHz:2MHz``, by retuning the Coherent Source
            and the transmitter. Without any, the points are at whatever frequency the frames are.
        width_hz: of the narrow channel around each of those; 0 chooses it.
    """

    title = "Calibration Recorder"

    def __init__(
        self,
        path: PathLike,
        array: Array | str,
        angles: str | Sequence[float] | None = None,
        snapshots: int | None = None,
        overwrite: bool = False,
        automatic: bool = False,
        on_progress: Callable[[Progress], None] | None = None,
        resume: bool = False,
        turning: str = "",
        rotator: str = "",
        transmitter: str = "",
        verifies: Calibration | PathLike = "",
        frequencies: str | Sequence[float] = "",
        width_hz: float = 0.0,
    ) -> None:
        options: Any = {"overwrite": overwrite, "resume": resume, "verifies": verifies, "on_progress": on_progress}
        drawn = Array.parse(array)
        kind: type[Sweeper] = Sweeper
        if np.size(frequencies) and str(frequencies).strip():
            kind = BandSweeper
            options |= {"frequencies_hz": frequency_list.frequencies(frequencies), "width_hz": width_hz}
        elif width_hz:
            raise InputError("a channel width has no effect without frequencies")
        sweeper = kind(
            path, drawn, angles, self.tell_radio, snapshots, automatic, turning, rotator, transmitter, **options
        )
        super().__init__([vector(drawn.channels**2)])
        self.sweeper, self.sweep, self.channels = sweeper, sweeper.sweep, drawn.channels
        self.capture, self.drop = sweeper.capture, sweeper.drop
        self._reader = FramesReader(1000)
        self.obey(sweeper.command)
        self.keep(RadioPanel())
        self.offer("radio")
        hang_up.guard(self)

    @classmethod
    def place(cls, windowed: bool = False, **arguments: Any) -> Self:
        """In a window, the user says what to do about a file that is there already."""
        settled = arguments["overwrite"] or arguments["resume"]
        if windowed and not settled and expanded(arguments["path"]).is_file():
            from ..display.file_question import ask_about_file

            resumable = None if arguments["verifies"] else Array.parse(arguments["array"])
            arguments["path"], arguments["resume"] = ask_about_file(arguments["path"], resumable)
        return cls(**arguments)

    @property
    def progress(self) -> Progress:
        return self.sweeper.progress

    def qwidget(self) -> Any:
        """The window that guides the sweep."""
        from ..display.sweep_window import SweepWindow

        return SweepWindow(self.sweeper, self.panel, partial(self.send, "controls"))

    def begin(self) -> None:
        link_captures(self)
        self.link_radio(self)
        if isinstance(self.sweeper, BandSweeper):
            self._link_steps(self.sweeper)
        self.sweeper.open()

    def _link_steps(self, sweeper: BandSweeper) -> None:
        before = self.wiring.upstream(self)
        covariance = next((block for block in before if isinstance(block, Covariance)), None)
        if not covariance:
            raise InputError("to take several frequencies, the Covariance block must be in this flowgraph")
        if any(isinstance(block, ChannelSelect) and block.settings["width_hz"] for block in before):
            raise InputError("each of the frequencies gets a channel of its own, so take the Channel Select block out")
        tunable = (block.radio for block in before if isinstance(block, CoherentSource) and not block.is_recording)
        sweeper.link(covariance.bank, next((radio.check_tuning for radio in tunable), None))

    def _hear_status(self, message: Message) -> None:
        super()._hear_status(message)
        if self.running and isinstance(self.sweeper, BandSweeper):
            self.sweeper.tick(self.panel.controls.refusal)

    def end(self) -> None:
        self.sweeper.close()

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        frames = self._reader.read(self, inputs[0].reshape(-1, self.channels, self.channels))
        self.sweeper.push(frames)
        self.consume_each(frames.size)
        return WORK_DONE if self.sweeper.finished else 0
