"""The radio's controls and its state, in a row."""

import math
import time
from collections.abc import Callable
from typing import Any

from PyQt5 import QtCore, QtWidgets

from ..pipeline.fading import HOLD_S
from ..pipeline.radio_panel import RadioPanel
from . import theme

Command = Callable[[dict[str, Any]], None]


class Setting(QtWidgets.QDoubleSpinBox):
    """Shows what the radio is set to, in units of ``scale``, and sends what the user enters or steps to."""

    def __init__(self, key: str, scale: float, command: Command, **properties: Any) -> None:
        super().__init__(keyboardTracking=False, specialValueText="–", enabled=False, **properties)
        self.setButtonSymbols(QtWidgets.QAbstractSpinBox.NoButtons)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(f"0000.0000{self.suffix()}") + 32)
        self.setFocusPolicy(QtCore.Qt.ClickFocus)
        self.key, self._scale, self._command, self._sent_s = key, scale, command, -math.inf
        self.setValue(self.minimum())
        self.valueChanged.connect(self._send)
        self.editingFinished.connect(self.clearFocus)

    def textFromValue(self, value: float) -> str:
        return super().textFromValue(value).rstrip("0").rstrip(self.locale().decimalPoint())

    def event(self, event: Any) -> bool:
        """Enter is for this box, and for no shortcut of the window."""
        if event.type() == QtCore.QEvent.ShortcutOverride and event.key() == QtCore.Qt.Key_Return:
            event.accept()
            return True
        return super().event(event)

    def wheelEvent(self, event: Any) -> None:
        """A stray turn of the wheel would cost an alignment."""
        if self.hasFocus():
            super().wheelEvent(event)

    def _send(self, value: float) -> None:
        self._sent_s = time.monotonic()
        self._command({self.key: round(value * self._scale, 3)})

    def display(self, value: float, adjustable: bool) -> None:
        self.setEnabled(adjustable)
        shown = self.minimum() if math.isnan(value) else round(value / self._scale, self.decimals())
        if shown != self.value() and time.monotonic() > self._sent_s + HOLD_S:  # the radio has had time to answer
            with QtCore.QSignalBlocker(self):
                self.setValue(shown)


class RadioBar(QtWidgets.QWidget):
    """``command`` reaches the Coherent Source. Behind any other source there are no controls."""

    def __init__(self, panel: RadioPanel, command: Command) -> None:
        super().__init__()
        self._panel, self._settings, self.state = panel, QtWidgets.QWidget(visible=False), theme.Label(13, lines=2)
        self.frequency = Setting("freq", 1e6, command, suffix=" MHz", decimals=6, maximum=1e6, singleStep=0.1)
        self.gain = Setting("gain", 1, command, suffix=" dB", decimals=2, minimum=-100, maximum=100)
        self.rate = Setting("rate", 1e6, command, suffix=" MS/s", decimals=6, maximum=1e3, singleStep=0.1)
        named = {"Frequency": self.frequency, "Gain": self.gain, "Sample rate": self.rate}
        self._settings.setLayout(theme.row(*(each for name, box in named.items() for each in (theme.hint(name), box))))
        self.state.setAlignment(QtCore.Qt.AlignRight | QtCore.Qt.AlignVCenter)
        self.setLayout(theme.row(self._settings, (self.state, 1)))

    def refresh(self) -> None:
        panel, health = self._panel, self._panel.health
        *values, adjustable = panel.controls.tuning
        self._settings.setVisible(bool(adjustable))
        for box, value in zip((self.frequency, self.gain, self.rate), values, strict=True):
            box.display(value, box.key in adjustable and not panel.ended)
        if panel.notice:
            self.state.say(panel.notice, theme.WARNING)
        else:
            well = health is None or health.well
            self.state.say(f"Radio: {health}" * bool(health and not panel.ended), theme.DIM if well else theme.WARNING)
