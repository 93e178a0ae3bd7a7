"""A KrakenSDR through Heimdall V2: ``kraken2://HOST[:8091]``. Its frames are not numbered, so drops go unseen."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect as web_socket

from ...errors import InputError, whole
from ...stream.records import Chunk, Segment
from ...stream.slips import SlipMonitor
from . import heimdall
from .base import Request
from .heimdall import SAMPLE_RATE_HZ, V2Header, receive, ring_radius_m
from .kraken import Kraken, Redo, Tuning
from .live import Settings
from .relay import MOST_LAG_S, Relay

# A frame gets its flags as it is sent, so the noise source outlasts its flag by whatever is in the server: 32 USB
# buffers and a queue of 16, at the most.
_UNFLAGGED_FRAMES = 48
_FRAMES_S = SAMPLE_RATE_HZ / 16384
_CUT_FIRST_FRAMES = 3  # in a row: one may be a server that is going down
_MAX_LINE_BYTES = 2**16
_SMALL_BUFFER = (
    "hangs up during the first frame, because its send buffer is too small for this network. On the Kraken's computer, "
    'run: sudo sysctl -w net.ipv4.tcp_wmem="4096 4194304 4194304"'
)


class Frame(NamedTuple):
    header: V2Header
    body: NDArray
    arrived_s: float

    @property
    def tunings(self) -> NDArray:
        """(M, 2): each channel's frequency in Hz and gain in dB."""
        return self.body[: 8 * self.header.channels].view("<f4").reshape(-1, 2)

    def samples(self) -> NDArray:
        codes = self.body[8 * self.header.channels :].reshape(self.header.channels, -1)
        samples = np.subtract(codes, 128, dtype=np.float32)
        samples *= np.float32(1 / 127)
        return samples.view(np.complex64)


class KrakenV2(Kraken):
    """Its own options are ``wideband=1``, and ``web=PORT`` for the server's web page."""

    unreachable_advice = "Is Heimdall V2 running? For V1, use kraken://."
    patience_frames = round(_FRAMES_S * (MOST_LAG_S + 2))

    def __init__(self, address: str, request: Request) -> None:
        super().__init__("kraken2", address, request, heimdall.V2_DATA_PORT, ["wideband", "web"])
        self.latency_s = 0.2  # in the server and the network, as there is no time stamp
        self._cut_frames = 0
        self._calibrated_at: Tuning | None = None

    def configure(self, options: dict[str, str], request: Request) -> None:
        self._web_port = whole("web", options.get("web", heimdall.V2_WEB_PORT), 1, 65535)
        if whole("wideband", options.get("wideband", 0), 0, 1):
            self.range_hz = heimdall.WIDEBAND_RANGE_HZ
        drawn_m = (request.array and request.array.radius_m) or 0
        self._ring_m = next((ring_m for _, ring_m in heimdall.RINGS if abs(drawn_m - ring_m) < ring_m / 10), None)

    def check(self, settings: Settings) -> None:
        super().check(settings)
        if self.range_hz == heimdall.WIDEBAND_RANGE_HZ and (tuner_hz := self.tuner_hz(settings)):
            ring_m = ring_radius_m(tuner_hz)
            self._ring_m = self._ring_m or ring_m
            if ring_m != self._ring_m:
                raise InputError(
                    f"at {tuner_hz / 1e6:g} MHz the Wideband Kraken switches to another ring of antennas, "
                    f"uca:5:{ring_m:g}:cw, which needs a calibration of its own"
                )

    def slack_hz(self, tuner_hz: float) -> float:
        return float(np.spacing(np.float32(tuner_hz))) / 2  # it reports in single precision

    def listen(self) -> Relay:
        return Relay(self.host, self.port, self.timeout_s)

    def stream(self) -> None:
        self.forget()
        follows, settled, noise = False, 0, None
        with self.listen() as data:
            for frame, following in self._frames(data):
                seen, settings = self._tuning(frame), self.wanted
                self._note_calibration(frame.header, seen)
                noise = frame if frame.header.noise_source else noise
                unfit = _unfit(frame.header) or _unfit(following) or _scanning(frame)
                settled = 0 if unfit else settled + 1
                followed, follows = follows, False
                if settled <= _UNFLAGGED_FRAMES:
                    if unfit:
                        self.report(unfit)
                    continue
                if noise:
                    self._check_lags(noise)
                    noise = None
                if seen != (self._calibrated_at or seen):  # a retune too small for it to calibrate on
                    self.redo = max(self.redo, Redo.PHASES)
                self._calibrated_at = seen
                if follows := self.admit(seen, settings):
                    time_s = frame.arrived_s - frame.header.samples / SAMPLE_RATE_HZ
                    segment = Segment(time_s, SAMPLE_RATE_HZ, float(seen.tuner_hz))
                    self.pass_on(Chunk(frame.samples()), segment, followed, settings)

    def _frames(self, data: Relay) -> Iterator[tuple[Frame, V2Header]]:
        """Each with the next one's header: a frame that was cut short shows only when that is not in its place."""
        header, size = heimdall.v2_header(receive(data, heimdall.V2_HEADER.size))
        self.connected, self._cut_frames = True, self._cut_frames + 1
        while not self.closing.is_set():
            try:
                frame = Frame(header, receive(data, size), data.arrived_s)
            except OSError:
                if self._cut_frames >= _CUT_FIRST_FRAMES and not self._proven:
                    raise InputError(f"{self.name} {_SMALL_BUFFER}") from None
                raise
            self._cut_frames = 0
            header, size = heimdall.v2_header(receive(data, heimdall.V2_HEADER.size))
            self.check_frame(frame.header.channels, SAMPLE_RATE_HZ)
            yield frame, header

    def _tuning(self, frame: Frame) -> Tuning:
        frequencies_hz, gains_db = frame.tunings.T.tolist()
        if not (0 < frequencies_hz[0] < 1e10 and all(-1 <= gain_db <= 50 for gain_db in gains_db)):
            raise heimdall.Garbled(f"a frame claims {frequencies_hz[0]:g} Hz and {gains_db[0]:g} dB")
        seen = Tuning(round(frequencies_hz[0]), tuple(round(10 * gain_db) for gain_db in gains_db))
        self.attributes |= {"server": "Heimdall V2", "header": frame.header._asdict() | seen._asdict()}
        return seen

    def _note_calibration(self, header: V2Header, seen: Tuning) -> None:
        self.recalibrates = not header.phase_state & heimdall.V2_MANUAL
        calibrating = header.phase_state & 0xFF != heimdall.V2_CONVERGED
        if calibrating:
            self._calibrated_at = seen
            self.calibrated()
        if self.ordered and self.shows(seen, self.ordered) and (calibrating or not self.recalibrates):
            self.taken(done=True)

    def _check_lags(self, noise: Frame) -> None:
        """A change redoes the phases alone, and puts off the server's own check for slips. So look for them here."""
        monitor = SlipMonitor(self.channels)
        if monitor.feed(noise.samples(), noise.header.samples):
            self.report(f"sample slip: {monitor.description}", warn=True)
            self.redo = Redo.LAGS

    def order(self, seen: Tuning, goal: Tuning, redo: Redo) -> Tuning:
        """A change of gain makes it measure its phases, which a retune of 1 kHz or less does not. So both begin so."""
        if redo == Redo.LAGS and self.shows(seen, goal):
            self._recalibrate()
            return goal
        gain = goal.gains[0]
        gains = [abs(gain) - 1 if gain else 1, gain] if self.recalibrates else [gain] * (goal.gains != seen.gains)
        # It truncates to tenths of a dB.
        commands: list[dict[str, Any]] = [{"command": "set_gain", "gain": (each + 0.5) / 10} for each in gains]
        if not self.shows(seen._replace(gains=goal.gains), goal):
            commands.append({"command": "set_frequency", "frequency": goal.tuner_hz})
        self._control(commands)
        return goal

    def _recalibrate(self) -> None:
        """Press the button on its web page, for nothing else makes it measure its lags."""
        try:
            with self.connect(self._web_port) as connection:
                connection.settimeout(None)
                waits: Any = {"open_timeout": self.timeout_s, "close_timeout": 1}
                with web_socket("ws://heimdall/", sock=connection, max_size=2**24, **waits) as page:
                    page.send(heimdall.V2_RECALIBRATE)
        except (OSError, WebSocketException) as error:
            self.report(
                f"cannot ask it to mend a slip on port {self._web_port} ({error}). Open that port, or give ?web=PORT",
                warn=True,
            )

    def _control(self, commands: list[dict[str, Any]]) -> None:
        with self.connect(self.port + 1) as control, control.makefile("rb") as lines:
            for command in commands:
                control.sendall(json.dumps(command, separators=(",", ":")).encode() + b"\n")
                for _ in range(round(2 * self.timeout_s) + 2):  # it broadcasts its state twice a second
                    try:
                        reply = json.loads(lines.readline(_MAX_LINE_BYTES))
                    except (ValueError, RecursionError):
                        raise heimdall.Garbled("the control port gave an unknown reply") from None
                    if isinstance(reply, dict) and "settings" in reply:
                        self.attributes["state"] = reply
                    elif isinstance(reply, dict) and "status" in reply:
                        break
                else:
                    raise TimeoutError("the control port does not reply")
                if reply["status"] != "success":
                    raise InputError(f"{self.name} refused {command['command']}: {reply.get('message')}")


def _unfit(header: V2Header) -> str:
    """Why the server does not call a frame good, if it does not."""
    if header.phase_state & heimdall.V2_STALE:
        return "its calibration is stale: take the antennas off, and recalibrate on its web page"
    busy = header.phase_state & 0xFF != heimdall.V2_CONVERGED or header.noise_source or header.retuning
    return "the Kraken is calibrating" if busy else ""


def _scanning(frame: Frame) -> str:
    frequencies_hz = frame.tunings[:, 0]
    return "another program is scanning with it" if (frequencies_hz != frequencies_hz[0]).any() else ""
