"""What to do about a calibration file that is there already, as a sweep begins."""

from itertools import count
from pathlib import Path

from PyQt5 import QtCore, QtWidgets

from ..array import Array
from ..calibration import Calibration
from ..errors import InputError
from ..util.files import PathLike, check_writable, expanded
from . import theme


class FileQuestion(QtWidgets.QDialog):
    """It never offers to overwrite. A sweep of ``array`` can be resumed.

    Attributes:
        answer: the path to write, and whether to resume it.
    """

    def __init__(self, path: Path, array: Array | None) -> None:
        super().__init__(windowTitle="gr-doa_ntk: calibration", styleSheet=theme.STYLE, minimumWidth=460)
        self.answer: tuple[Path, bool] | None = None
        free = next(name for n in count(2) if not (name := path.with_stem(f"{path.stem}-{n}")).exists())
        heading, self.detail = theme.Label(16, True, wrap=True), theme.Label(13, wrap=True)
        heading.say(f"{path.name} is there already.")
        self.name = QtWidgets.QLineEdit(free.name, minimumHeight=28)
        self.resume, self.begin = QtWidgets.QPushButton("Resume it"), QtWidgets.QPushButton("Begin a new file")
        leave = QtWidgets.QPushButton("Quit", clicked=self.reject)
        self.resume.clicked.connect(lambda: self._choose(path, True))
        self.begin.clicked.connect(lambda: self._choose(path.parent / expanded(self.name.text().strip()), False))
        self.name.textEdited.connect(lambda: self.begin.setDefault(True))
        self._describe(path, array)
        self.setLayout(theme.column(heading, self.detail, self.resume, theme.row((self.name, 1), self.begin), leave))
        self.layout().setContentsMargins(16, 16, 16, 16)
        QtCore.QTimer(self, timeout=lambda: None).start(100)  # or Python could not answer a signal

    def _describe(self, path: Path, array: Array | None) -> None:
        try:
            stored = Calibration.load(path)
            if stored.array != array:
                raise InputError("it is of another array" if array else "this run is a verification")
        except (InputError, OSError) as error:
            self.detail.say(f"It cannot be resumed: {error}.", theme.DIM)
            self.resume.setEnabled(False)
        else:
            points = f"{len(stored)} point{'s' * (len(stored) != 1)}"
            self.detail.say(f"It has {points}. Resuming keeps them, and adds the angles that it lacks.", theme.DIM)

    def _choose(self, path: Path, resume: bool) -> None:
        try:
            check_writable(path, resume, "choose another name")
        except InputError as error:
            self.detail.say(str(error), theme.WARNING)
        else:
            self.answer = path, resume
            self.accept()


def ask_about_file(path: PathLike, array: Array | None) -> tuple[Path, bool]:
    question = FileQuestion(expanded(path), array)
    question.exec_()
    if not question.answer:
        raise InputError(f"{path} exists already, and is as it was")
    return question.answer
