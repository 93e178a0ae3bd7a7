"""Faults of the receivers that a signal subspace gives away."""

from numpy.typing import NDArray

from ..status import Status
from .compiled import power, step
from .subspace import eigenvector_variance, noise_power


@step
def diagnose(values: NDArray, signal: NDArray, snapshots: float) -> int:
    """DEAD_CHANNEL or INCOHERENT if the eigenvectors ``signal`` (rank, M) show it, else OK."""
    rank, channels = signal.shape
    variance = eigenvector_variance(values[rank - 1], noise_power(values, snapshots, rank), snapshots)
    nothing = min(0.01, 1e-4 + 5 * channels * variance) / channels  # of the projector, what noise alone may put there
    for m in range(channels):
        if _projector(signal, m, m).real < rank * nothing:
            return Status.DEAD_CHANNEL.value
    if rank == 1:
        return Status.OK.value
    # A wave reaches every element. So channels that fall into groups which share nothing have come apart.
    joined = 1
    for _ in range(channels - 1):
        if joined == (1 << channels) - 1:
            break
        for m in range(channels):
            for n in range(channels):
                if joined >> m & 1 and not joined >> n & 1 and power(_projector(signal, m, n)) > 2 * nothing:
                    joined |= 1 << n
    return Status.INCOHERENT.value if joined != (1 << channels) - 1 else Status.OK.value


@step
def _projector(signal: NDArray, m: int, n: int) -> complex:
    total = 0j
    for i in range(len(signal)):
        total += signal[i, m] * signal[i, n].conjugate()
    return total
