"""Monte Carlo trials on a simulated array, without the cost of samples, and the bound to score them against."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..calibration import Calibration
from .fullwave import FullWaveArray
from .site import ambient_covariance, random_clutter


class Trials:
    """Draws frames from ``antennas`` behind receivers with these ``gains``.

    Angles are (F, K). ``snr_db`` is per element and per source. ``mix`` (K, K) is the sources' covariance relative to
    that; by default they are equal and independent. Each source has clutter of ``clutter_db``, new in every frame, and
    ``ambient_db`` is noise from all around, over the receivers' own.
    """

    def __init__(
        self,
        antennas: FullWaveArray,
        gains: ArrayLike = 1.0,
        seed: int | Sequence[int] = 0,
        clutter_db: float | None = None,
        ambient_db: float | None = None,
    ) -> None:
        self.clutter_db, self.ambient_db = clutter_db, ambient_db
        self.antennas, self.channels = antennas, antennas.array.channels
        self.gains = np.broadcast_to(gains, self.channels)
        self.rng = np.random.default_rng(seed)

    def arrivals(self, angles_deg: NDArray, elevation_deg: float = 0.0, tilt_deg: float = 0.0) -> NDArray:
        """What the antennas receive of each source, with its clutter, (F, K, M)."""
        response = self.antennas.response(angles_deg, 0, elevation_deg, tilt_deg)
        if self.clutter_db is not None:
            response += 10 ** (self.clutter_db / 20) * random_clutter(self.antennas, np.shape(angles_deg), self.rng)
        return response

    def exact(self, angles_deg: NDArray, snr_db: float, mix: NDArray | None = None) -> NDArray:
        """The covariances (F, M, M) that endless samples would give at the antennas, over unit noise."""
        return self._exact(self.arrivals(angles_deg), snr_db, mix)

    def _exact(self, arrivals: NDArray, snr_db: float, mix: NDArray | None) -> NDArray:
        noise = np.eye(self.channels)
        if self.ambient_db is not None:
            noise = noise + 10 ** (self.ambient_db / 10) * ambient_covariance(self.antennas)
        return arrivals.swapaxes(1, 2) @ _powers(arrivals, snr_db, mix) @ arrivals.conj() + noise

    def covariances(
        self, angles_deg: NDArray, snr_db: float, snapshots: int = 1000, mix: NDArray | None = None
    ) -> NDArray:
        """Sample covariances (F, M, M) of sources on the horizon."""
        return self.received(self.arrivals(angles_deg), snr_db, snapshots, mix)

    def received(self, arrivals: NDArray, snr_db: float, snapshots: int = 1000, mix: NDArray | None = None) -> NDArray:
        """Sample covariances (F, M, M) of any `arrivals`, by Bartlett's decomposition of the Wishart distribution."""
        columns = min(snapshots, self.channels)
        shape = (len(arrivals), self.channels, columns)
        factor = np.tril(self.rng.standard_normal((*shape, 2)).view(complex)[..., 0] * 0.5**0.5, -1)
        for k in range(columns):
            factor[:, k, k] = np.sqrt(self.rng.standard_gamma(snapshots - k, len(factor)))
        factor = self.gains[:, None] * (np.linalg.cholesky(self._exact(arrivals, snr_db, mix)) @ factor)
        return factor @ factor.conj().swapaxes(1, 2) / snapshots

    def calibration(self, angles_deg: NDArray, snr_db: float = 20.0, snapshots: int = 1000) -> Calibration:
        """A sweep through the angles (N,)."""
        frames = self.covariances(angles_deg[:, None], snr_db, snapshots)
        return Calibration(self.antennas.array, self.antennas.frequency_hz, angles_deg, frames, snapshots)

    def bound_deg(
        self, angles_deg: NDArray, snr_db: float, snapshots: int = 1000, mix: NDArray | None = None
    ) -> NDArray:
        """The Cramér-Rao bound (F, K) when the response is known, with no clutter (Stoica and Nehorai, 1990)."""
        response, slope = (self.antennas.response(angles_deg, order).swapaxes(1, 2) for order in (0, 1))
        basis = np.linalg.qr(response)[0]
        across = slope - basis @ (basis.conj().swapaxes(1, 2) @ slope)
        heard = response @ _powers(angles_deg, snr_db, mix)
        strength = heard.conj().swapaxes(1, 2) @ np.linalg.solve(
            self._exact(response.swapaxes(1, 2), snr_db, mix), heard
        )
        information = 2 * snapshots * (across.conj().swapaxes(1, 2) @ across * strength.conj()).real
        return np.sqrt(np.einsum("fkk->fk", np.linalg.inv(information)))


def _powers(sources: NDArray, snr_db: float, mix: NDArray | None) -> NDArray:
    return 10 ** (snr_db / 10) * (np.eye(sources.shape[1]) if mix is None else mix)
