"""Emulated rigs on loopback, with Heimdall's frames and waits shortened."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from gnuradio import gr

import doa_ntk
from doa_ntk import Array, Calibration, blocks
from doa_ntk.blocks import flowgraphs
from doa_ntk.blocks.tags import RX_TIME, segment_tags
from doa_ntk.devices.radios import make_radio
from doa_ntk.devices.radios.base import Request
from doa_ntk.emulators.clock import PatientClock
from doa_ntk.emulators.heimdall_v1 import HeimdallV1
from doa_ntk.emulators.heimdall_v2 import HeimdallV2
from doa_ntk.emulators.iiod import Fmcomms5Emulator, PlutoEmulator
from doa_ntk.emulators.world import Receivers, World
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.stream.front_end import FrontEnd
from doa_ntk.stream.records import Segment
from support import until


def world_of(array, *transmitters, **options):
    return World(Array.parse(array), transmitters, tolerance=1, scatterers=1, **{"clock": PatientClock()} | options)


class EmulatedRig(NamedTuple):
    make: Callable
    array: str
    frequency_hz: float
    query: str

    def start(self, *transmitters, boot=0, **options):
        return self.make(world_of(self.array, *transmitters, boot=boot, built_hz=self.frequency_hz, **options), 0)

    def uri(self, emulator):
        return emulator.uri + "?&"["?" in emulator.uri] + self.query

    def radio(self, emulator, **request):
        return make_radio(
            self.uri(emulator), Request(None, Array.parse(self.array), self.frequency_hz)._replace(**request)
        )

    @property
    def is_line(self):
        return self.array.startswith("ula")


_V1 = partial(HeimdallV1, frame_samples=2**16, cal_frames=70)
_V2 = partial(HeimdallV2, cooldown_s=0.2, cal_s=2)
_KEYED = "reference=internal&recheck=1"
RIGS = {
    "one pluto": EmulatedRig(PlutoEmulator, "ula:2:0.035", 3.5e9, _KEYED),
    "three plutos": EmulatedRig(PlutoEmulator, "ula:6:0.0257", 3.5e9, _KEYED),
    "fmcomms5": EmulatedRig(Fmcomms5Emulator, "ula:4:0.0343", 3.5e9, _KEYED),
    "kraken": EmulatedRig(_V1, "uca:5:0.24", 433.92e6, "timeout=1"),
    "kraken2": EmulatedRig(_V2, "uca:5:0.24", 433.92e6, "timeout=1"),
    "kraken with mixers": EmulatedRig(partial(_V1, frequency_hz=3.5e9, lo_hz=4.4e9), "ula:5:0.03", 3.5e9, "timeout=1"),
    "kraken wideband": EmulatedRig(partial(_V2, wideband=True), "ula:5:0.03", 3.5e9, "timeout=1"),
}


@cache
def calibration_of(name):
    """Each rig is swept once in a run, by whichever worker needs it first."""
    path = Path(os.environ["DOA_NTK_TEST_SWEEPS"]) / f"{name}.npz"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            _swept(RIGS[name]).save(path)
    return Calibration.load(path)


def _swept(rig):
    """With the real calibration flowgraph."""
    with rig.start(boot=1) as emulator, tempfile.TemporaryDirectory() as folder:
        recorder = blocks.CalibrationRecorder(
            Path(folder) / "lab.npz", rig.array, "0:180:12" if rig.is_line else "0:340:20"
        )
        source = blocks.CoherentSource(rig.uri(emulator), None, rig.array, rig.frequency_hz)
        flowgraph = flowgraphs.calibration(source, recorder)
        flowgraph.start()
        try:
            for angle_deg in recorder.sweep.planned_deg:
                emulator.world.place(Transmitter(angle_deg, 20))
                recorder.capture()
                until(lambda: not (recorder.progress.busy and source.running))
                assert not recorder.progress.refused, recorder.progress.message
        finally:
            flowgraph.stop()
            flowgraph.wait()
        return Calibration.load(recorder.sweep.path)


class Listener:
    """Bearings from a radio, a chunk at a time."""

    def __init__(self, radio, calibration, snapshots=1000):
        self.radio, self.estimator = radio, doa_ntk.fit(calibration)
        self._front_end = FrontEnd(radio.channels, snapshots)

    def __iter__(self):
        deadline = time.monotonic() + 40
        while time.monotonic() < deadline:
            for frames in self._front_end.push(self.radio.read()):
                known = (frames.metadata[name] for name in ("snapshots", "frequency_hz", "fault"))
                yield frames.metadata["time_s"], self.estimator.estimate(frames.covariances, next(known), None, *known)
        raise AssertionError(f"it never happened; the radio says: {self.radio.health}")

    def take(self, frames):
        batches = []
        for _, found in self:
            batches.append(found)
            if sum(map(len, batches)) >= frames:
                return doa_ntk.Bearings.concatenate(batches)

    def until(self, status):
        next(found for _, found in self if status in found.status)


class UnalignedSource(gr.sync_block):
    """Four receivers on one clock, as another driver would give them, with a noise source that a file switches."""

    RATE_HZ = 1e6

    def __init__(self, switch):
        gr.sync_block.__init__(self, "unaligned", None, [np.complex64] * 4)
        self.world = world = world_of(RIGS["fmcomms5"].array, Transmitter(70, 15), boot=9)
        world.connect_reference("noise", self.RATE_HZ)
        world.follow_switch(switch)
        self._pairs = [Receivers(world, channels, 3.5e9, 0.003, 2048) for channels in ((0, 1), (2, 3))]
        self._starts, self._broken = None, True
        self.set_output_multiple(4096)

    def stop(self):
        self.world.closed.set()
        return True

    def overflow(self):
        self._broken = True

    def work(self, inputs, outputs):
        rng = self.world.rng
        if self._broken:
            self._broken, self._starts = False, (self.world.now_s + rng.uniform(0, 0.05, 2)) * self.RATE_HZ
            for pair in self._pairs:
                pair.step_phases(np.pi)
            for key, value in segment_tags(Segment(self._starts[0] / self.RATE_HZ, self.RATE_HZ, 3.5e9)):
                if key is RX_TIME or self.nitems_written(0) == 0:
                    self.add_item_tag(0, self.nitems_written(0), key, value)
        self.world.clock.wait((self._starts.max() + 4096) / self.RATE_HZ, self.world.closed)
        for index, (pair, start) in enumerate(zip(self._pairs, self._starts, strict=True)):
            codes = pair.render(int(start), round(start % 1, 3), 4096, self.RATE_HZ)
            for output, row in zip(outputs[2 * index :], codes.view(np.complex64)[:, :, 0] / 2048, strict=False):
                output[:4096] = row
        self._starts = self._starts + 4096
        return 4096
