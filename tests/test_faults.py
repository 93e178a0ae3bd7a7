"""Seeded faults on tones and on wideband signals: no hang, no trusted bearing over 3° out, and recovery each time.

For the full campaign: ./run test tests/test_faults.py --faults 200 -s
"""

import itertools
import time

import numpy as np
import pytest

from doa_ntk.emulators import FAULTS
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.util.angles import wrap
from rehearsal import RIGS, Listener, calibration_of

NAMES = ("three plutos", "fmcomms5", "kraken", "kraken2")
CASES = list(itertools.product((*FAULTS, "retune"), ("tone", "wideband")))
STALL_S = 1.3  # longer than the clients' time-outs


@pytest.mark.parametrize("name", NAMES)
def test_faults(name, request):
    rig, share = RIGS[name], request.config.getoption("faults") // len(NAMES)
    first = NAMES.index(name)
    cases = list(itertools.islice(itertools.cycle(CASES), share)) if share else CASES[first % 3 :: 3]
    worst_deg = 0.0
    with rig.start(boot=first) as emulator, rig.radio(emulator) as radio:
        emulator.stall_s, listener = STALL_S, Listener(radio, calibration_of(name))
        for seed, (fault, signal) in enumerate(cases):
            rng = np.random.default_rng([first, seed])
            angle_deg = rng.uniform(30, 150) if rig.is_line else rng.uniform(0, 360)
            tone_hz = rng.choice([-1, 1]) * rng.uniform(2e4, 3e5) if signal == "tone" else None
            emulator.world.place(Transmitter(angle_deg, 15, tone_hz=tone_hz))
            radio.expect(angle_deg)

            def recover(after_s, lasting_s, angle_deg=angle_deg, case=(seed, fault, signal)):
                """Listen until bearings have been trusted and right for a while. Returns the worst trusted error."""
                worst_deg, since_s = 0.0, None
                for times_s, found in listener:
                    errors = np.nan_to_num(abs(wrap(found.angles_deg - angle_deg))).max(1, initial=0)
                    worst_deg = max(worst_deg, errors[found.trusted].max(initial=0))
                    assert worst_deg <= 3, case
                    if len(found) and times_s[0] > after_s and np.mean(found.trusted & (errors < 1.5)) > 0.8:
                        since_s = since_s or times_s[0]
                        if times_s[-1] > since_s + lasting_s:
                            return worst_deg
                    elif len(found):
                        since_s = None

            recover(0, rng.uniform(0, 0.1))
            if fault == "retune":
                radio.tune(rig.frequency_hz * (1 + rng.uniform(-1e-3, 1e-3)))
            else:
                emulator.inject(fault)
            worst_deg = max(worst_deg, recover(time.time() + (STALL_S if fault == "stall" else 0.2), 0.25))
    print(f"{name}: {len(cases)} faults, all recovered; worst trusted error {worst_deg:.2f}°")
