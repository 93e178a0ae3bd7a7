"""Calibration Recorder: covariances in, a calibration file out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

from numpy.typing import NDArray

from ..array import Array
from ..calibration import Calibration
from ..pipeline.radio_panel import RadioPanel
from ..sweeping.capture import SNAPSHOTS
from ..sweeping.sweep import Progress
from ..sweeping.sweeper import Sweeper
from ..util.files import PathLike, expanded
from . import hang_up
from .base import WORK_DONE, vector
from .chain import WindowBlock, link_captures
from .frame_tags import FramesReader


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
        snapshots: samples in each point.
        overwrite: replace an existing file at the first capture. Otherwise one is an error.
        automatic: capture every angle without waiting, then end the flowgraph. For the simulator.
        on_progress: called on the block's thread after each capture.
        resume: add to an existing file, as `Sweep` describes.
        turning: which way your angles rise, seen from above. Maps need it.
        rotator: sweep unattended on this `Rotator`.
        transmitter: send a tone from this `ToneTransmitter` while the flowgraph runs.
        verifies: write this calibration, verified on the points, in place of the points.
    """

    title = "Calibration Recorder"

    def __init__(
        self,
        path: PathLike,
        array: Array | str,
        angles: str | Sequence[float] | None = None,
        snapshots: int = SNAPSHOTS,
        overwrite: bool = False,
        automatic: bool = False,
        on_progress: Callable[[Progress], None] | None = None,
        resume: bool = False,
        turning: str = "",
        rotator: str = "",
        transmitter: str = "",
        verifies: Calibration | PathLike = "",
    ) -> None:
        options: Any = {"overwrite": overwrite, "resume": resume, "verifies": verifies, "on_progress": on_progress}
        drawn = Array.parse(array)
        sweeper = Sweeper(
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
        self.sweeper.open()

    def end(self) -> None:
        self.sweeper.close()

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        frames = self._reader.read(self, inputs[0].reshape(-1, self.channels, self.channels))
        self.sweeper.push(frames)
        self.consume_each(frames.size)
        return WORK_DONE if self.sweeper.finished else 0
