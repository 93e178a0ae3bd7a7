"""Blocks that end a chain: a log, a map server and a recording."""

from collections.abc import Sequence

from numpy.typing import NDArray

from ..array import Array, check_channels
from ..devices.recordings.writer import Writer
from ..errors import InputError
from ..outputs import kraken_map
from ..outputs.log import Log
from ..station import Station
from ..util.files import PathLike
from .base import Block
from .messages import read_bearings
from .samples import sample_ports
from .tags import ChunkReader


class BearingLog(Block):
    """Adds each ``bearings`` message, from any number of estimators, to a .csv or .jsonl file.

    A ``station`` file with a heading adds true bearings.
    """

    title = "Bearing Log"

    def __init__(self, path: PathLike, station: Station | PathLike | None = None) -> None:
        log = Log.appending(path, tracked=True, station=Station.load(station) if station else None)
        super().__init__()
        self.listen("bearings", lambda message: log.write(read_bearings(message)))


class MapServer(Block):
    """Serves trusted ``bearings``, from any number of estimators, to the Kraken app and DF-Aggregator."""

    title = "Map Server"

    def __init__(self, station: Station | PathLike, address: str = kraken_map.DEFAULT_ADDRESS) -> None:
        server = kraken_map.MapServer(Station.load(station), address)
        super().__init__()
        self._server, self.url = server, ""
        self.listen("bearings", lambda message: server.write(read_bearings(message)))

    def begin(self) -> None:
        self.url = self._server.start()

    def end(self) -> None:
        self._server.close()


class SigmfRecorder(Block):
    """Writes ``channels`` complex streams as one SigMF recording, with their breaks, faults and ``array``.

    ``sample_rate_hz`` and ``frequency_hz`` are for a source that does not tag them.
    """

    title = "SigMF Recorder"

    def __init__(
        self,
        path: PathLike,
        channels: int = 6,
        array: Array | str | None = None,
        overwrite: bool = False,
        sample_rate_hz: float | None = None,
        frequency_hz: float | None = None,
        interleaved: bool = False,
    ) -> None:
        channels, drawn = check_channels(channels), Array.parse(array) if array else None
        if drawn and drawn.channels != channels:
            raise InputError(f"wrong channel count: the array has {drawn.channels} channels, not {channels}")
        writer = Writer(path, drawn, overwrite=overwrite)
        super().__init__(sample_ports(channels, interleaved))
        self.writer, self._reader = writer, ChunkReader(interleaved, sample_rate_hz, frequency_hz)

    def begin(self) -> None:
        self._reader.restart()
        self.writer.open()

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        chunk = self._reader.read(self, inputs)
        self.writer.write(chunk)
        self.consume_each(chunk.size)
        return 0

    def end(self) -> None:
        self.writer.close()
