"""Why a frame is or is not trusted. The numbers travel in messages, so new ones go at the end."""

from enum import IntEnum


class Status(IntEnum):
    OK = 0
    NO_SIGNAL = 1
    NOT_FINITE = 2
    ALL_ZERO = 3
    NOT_COVARIANCE = 4
    DEAD_CHANNEL = 5
    CLIPPING = 6
    WRONG_FREQUENCY = 7
    UNCALIBRATED = 8
    MISFIT = 9
    OUTSIDE_SECTOR = 10
    AMBIGUOUS = 11
    UNCERTAIN = 12
    TOO_MANY_SOURCES = 13
    FEWER_SOURCES = 14
    METHOD_DISAGREES = 15
    SLIP = 16
    REFERENCE_OVERDUE = 17
    PHASES_UNKNOWN = 18
    INCOHERENT = 19
    PHASES_CHANGED = 20

    @property
    def label(self) -> str:
        return _TEXT[self][0]

    @property
    def advice(self) -> str:
        return _TEXT[self][1]


#: Frames that hold no usable samples at all.
BAD_SAMPLES = (Status.NOT_FINITE, Status.ALL_ZERO, Status.NOT_COVARIANCE)

_TEXT = {
    Status.OK: ("ok", ""),
    Status.NO_SIGNAL: ("no signal", "Nothing stands above the receivers' noise and the ambient noise."),
    Status.NOT_FINITE: ("NaN or infinite samples", "Check the source and its sample type."),
    Status.ALL_ZERO: ("all-zero samples", "Check that the radio is streaming."),
    Status.NOT_COVARIANCE: (
        "not a covariance",
        "Each frame must be Hermitian, with a positive diagonal that holds its power.",
    ),
    Status.DEAD_CHANNEL: ("dead channel", "Check the cable and gain of the weakest channel."),
    Status.CLIPPING: ("clipping", "Lower the receivers' gain, then realign."),
    Status.WRONG_FREQUENCY: ("wrong frequency", "It is too far from every sweep. Tune nearer, or sweep here too."),
    Status.UNCALIBRATED: (
        "uncalibrated",
        "These bearings assume an ideal array. To trust them, calibrate it or state that its cables are matched.",
    ),
    Status.MISFIT: (
        "calibration does not fit",
        "Realign after a power cycle. Otherwise suspect strong echoes, no line of sight, or a high elevation.",
    ),
    Status.OUTSIDE_SECTOR: ("outside the calibrated sector", "Sweep this direction too."),
    Status.AMBIGUOUS: (
        "ambiguous array",
        "Another direction fits as well. Suspect echoes or a high elevation, or else move the elements closer.",
    ),
    Status.UNCERTAIN: (
        "too uncertain",
        "Suspect a weak signal, echoes, a high elevation, a rough sweep, or a source near the end of a line array.",
    ),
    Status.TOO_MANY_SOURCES: ("too many sources", "The band holds more signals than the array can tell apart."),
    Status.FEWER_SOURCES: ("fewer sources than asked for", "Let the estimator count the sources."),
    Status.METHOD_DISAGREES: ("method disagrees with the calibration", "Use ntk-ml, above all for close sources."),
    Status.SLIP: ("sample slip", "Channels are out of step. Align them again."),
    Status.REFERENCE_OVERDUE: ("reference check overdue", "The phases may have drifted. Check the reference."),
    Status.PHASES_UNKNOWN: ("phases unknown", "Nothing has measured them since the radio started. Realign."),
    Status.INCOHERENT: ("channels not coherent", "Some have slipped, or do not share the clock."),
    Status.PHASES_CHANGED: ("phases have changed", "They stay wrong while the source moves. Realign."),
}
