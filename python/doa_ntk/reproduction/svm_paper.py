"""Section 3 of "Least Squares Support Vector Machines for Direction of Arrival Estimation"."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array import SPEED_OF_LIGHT_M_S, Array
from ..calibration import Calibration
from ..estimators.ls_svm import NOISE, LsSvm
from ..learning.band import learn
from ..simulation.cdma import SYMBOLS, CdmaChannel
from ..simulation.fullwave import FullWaveArray
from ..simulation.trials import Trials
from ..util.figures import Result, curves
from ..util.table import Table

_FREQUENCY_HZ = 1.9e9
_ARRAY = Array.ula(8, 0.5 * SPEED_OF_LIGHT_M_S / _FREQUENCY_HZ)
_TRAINED, _TESTED = 12, 10  # evenly spread angles in each class, none of them in both
_WIDTHS_DEG, _WIDEST_SECTOR_DEG = (1, 2, 5, 10, 15, 20), 160


class SvmPaper:
    """Each public method is an experiment. The classes lie side by side around broadside."""

    def __init__(self, seed: int, quick: bool) -> None:
        self._seed, self._repeats = seed, 2 if quick else 10
        self._classes = (3, 6, 10) if quick else range(3, 11)
        self._antennas = FullWaveArray(_ARRAY, _FREQUENCY_HZ)

    def _trained(self, classes: int, width_deg: int) -> tuple[LsSvm, CdmaChannel]:
        channel = CdmaChannel(self._antennas, seed=(self._seed * 100 + classes) * 100 + width_deg)
        angles_deg = _spread(classes, width_deg, _TRAINED)
        sweep = Calibration(_ARRAY, _FREQUENCY_HZ, angles_deg, channel.covariances(angles_deg[:, None]), SYMBOLS)
        return LsSvm(learn(sweep.measurements), class_deg=width_deg), channel

    def _classified(self, classes: int, width_deg: int, repeats: int) -> tuple[NDArray, NDArray, NDArray]:
        """Each test frame's angle, its class, and the class that it was given."""
        estimator, channel = self._trained(classes, width_deg)
        angles_deg = np.repeat(_spread(classes, width_deg, _TESTED), repeats)
        found = _labels(estimator, channel.covariances(angles_deg[:, None]), 1)[:, 0]
        return angles_deg, np.repeat(np.arange(classes), _TESTED * repeats), found

    def four_classes(self) -> Result:
        angles_deg, truth, found = self._classified(4, 10, 25)

        def draw(plot: Any) -> None:
            plot.plot(angles_deg, truth + 1, "o", fillstyle="none", markersize=8, label="true class")
            plot.plot(angles_deg, found + 1, "x", label="label")
            plot.set(xlabel="angle (°)", yticks=range(5), yticklabels=["noise", *"1234"], ylabel="class")

        counts = [[int((found[truth == n] == label).sum()) for label in (*range(4), NOISE)] for n in range(4)]
        rows = [(f"{70 + 10 * n}°–{80 + 10 * n}°", *row) for n, row in enumerate(counts)]
        title = f"LS-SVM, four classes of 10°: {(found != truth).sum()} of {len(truth)} frames misclassified"
        return Result(title, Table(("class", *(f"labelled {n}" for n in "1234"), "noise"), rows), draw)

    def class_sizes(self) -> Result:
        def correct(classes: int, width_deg: int) -> float:
            if classes * width_deg > _WIDEST_SECTOR_DEG:
                return np.nan
            _, truth, found = self._classified(classes, width_deg, self._repeats)
            return float(100 * np.mean(found == truth))

        series = {f"{width}°": [correct(classes, width) for classes in self._classes] for width in _WIDTHS_DEG}
        title = "LS-SVM: percent correct, by width of class"
        return curves(title, "classes", self._classes, series, ylabel="correct (%)")

    def noise_and_two_paths(self) -> Result:
        estimator, channel = self._trained(4, 10)
        frames = 100 * self._repeats
        silence = Trials(self._antennas, seed=self._seed).covariances(np.zeros((frames, 0)), 0, SYMBOLS)
        two_paths = channel.covariances(np.tile([75.0, 105.0], (frames, 1)), np.array([0, -6]))
        rows = []
        for case, labels, truth in (
            ("noise alone", _labels(estimator, silence, 1), [NOISE]),
            ("paths at 75° and 105°, 6 dB apart", _labels(estimator, two_paths, 2), [0, 3]),
        ):
            right, wrong = (np.sort(labels) == truth).all(1).sum(), (~np.isin(labels, [*truth, NOISE])).any(1).sum()
            rows.append((case, int(right), int(frames - right - wrong), int(wrong)))
        header = ("frames", "right", "a path missed", "a wrong label")
        return Result("LS-SVM: error control, and a label for each eigenvector", Table(header, rows))


def _spread(classes: int, width_deg: int, each: int) -> NDArray:
    return 90 + width_deg * ((np.arange(classes * each) + 0.5) / each - classes / 2)


def _labels(estimator: LsSvm, covariances: NDArray, eigenvectors: int) -> NDArray:
    """The machine's own verdict on each frame's first eigenvectors, (F, eigenvectors)."""
    vectors = estimator.model.receivers.decompose(covariances, np.full(len(covariances), SYMBOLS)).vectors
    return np.stack([estimator.classify(vectors[:, k]) for k in range(eigenvectors)], 1)
