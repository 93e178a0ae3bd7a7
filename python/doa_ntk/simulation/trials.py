"""Monte Carlo trials on a simulated array, without the cost of samples, and the bound to score them against."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..calibration import Calibration
from .fullwave import FullWaveArray


class Trials:
    """Draws frames from ``antennas`` behind receivers with these ``gains``.

    Angles are (F, K). ``snr_db`` is per element and per source. ``mix`` (K, K) is the sources' covariance relative to
    that; by default they are equal and independent.
    """

    def __init__(self, antennas: FullWaveArray, gains: ArrayLike = 1.0, seed: int | Sequence[int] = 0) -> None:
        self.antennas, self.channels = antennas, antennas.array.channels
        self.gains = np.broadcast_to(gains, self.channels)
        self.rng = np.random.default_rng(seed)

    def exact(self, angles_deg: NDArray, snr_db: float, mix: NDArray | None = None) -> NDArray:
        """The covariances (F, M, M) that endless samples would give at the antennas, over unit noise."""
        response = self.antennas.response(angles_deg)
        return response.swapaxes(1, 2) @ _powers(angles_deg, snr_db, mix) @ response.conj() + np.eye(self.channels)

    def covariances(
        self, angles_deg: NDArray, snr_db: float, snapshots: int = 1000, mix: NDArray | None = None
    ) -> NDArray:
        """Sample covariances (F, M, M), by Bartlett's decomposition of the Wishart distribution."""
        columns = min(snapshots, self.channels)
        shape = (len(angles_deg), self.channels, columns)
        factor = np.tril(self.rng.standard_normal((*shape, 2)).view(complex)[..., 0] * 0.5**0.5, -1)
        for k in range(columns):
            factor[:, k, k] = np.sqrt(self.rng.standard_gamma(snapshots - k, len(factor)))
        factor = self.gains[:, None] * (np.linalg.cholesky(self.exact(angles_deg, snr_db, mix)) @ factor)
        return factor @ factor.conj().swapaxes(1, 2) / snapshots

    def calibration(self, angles_deg: NDArray, snr_db: float = 20.0, snapshots: int = 1000) -> Calibration:
        """A sweep through the angles (N,)."""
        frames = self.covariances(angles_deg[:, None], snr_db, snapshots)
        return Calibration(self.antennas.array, self.antennas.frequency_hz, angles_deg, frames, snapshots)

    def bound_deg(
        self, angles_deg: NDArray, snr_db: float, snapshots: int = 1000, mix: NDArray | None = None
    ) -> NDArray:
        """The stochastic Cramér-Rao bound (F, K) when the response is known (Stoica and Nehorai, 1990)."""
        response, slope = (self.antennas.response(angles_deg, order).swapaxes(1, 2) for order in (0, 1))
        basis = np.linalg.qr(response)[0]
        across = slope - basis @ (basis.conj().swapaxes(1, 2) @ slope)
        heard = response @ _powers(angles_deg, snr_db, mix)
        strength = heard.conj().swapaxes(1, 2) @ np.linalg.solve(self.exact(angles_deg, snr_db, mix), heard)
        information = 2 * snapshots * (across.conj().swapaxes(1, 2) @ across * strength.conj()).real
        return np.sqrt(np.einsum("fkk->fk", np.linalg.inv(information)))


def _powers(angles_deg: NDArray, snr_db: float, mix: NDArray | None) -> NDArray:
    return 10 ** (snr_db / 10) * (np.eye(angles_deg.shape[1]) if mix is None else mix)
