"""The auxiliary array: root-MUSIC on the middle of a longer line, whose elements all have much the same neighbours."""

from typing import Any

from ...errors import InputError, whole
from ...learning.model import ArrayModel
from ..root_music import RootMusic
from ..textbook import Subarray

_PAPER_ELEMENTS = 6  # in the middle, and on each side


class AuxArray(RootMusic):
    """``auxiliary`` elements at each end only couple. By default there are 6, or fewer to leave 6, but at least 1."""

    method = "aux-array"

    def __init__(self, model: ArrayModel, **options: Any) -> None:
        super().__init__(model, **options)
        if self.channels < 4:
            raise InputError(f"aux-array needs at least 4 elements, not {self.channels}")
        if (auxiliary := self.options["auxiliary"]) is None:
            auxiliary = min(max((self.channels - _PAPER_ELEMENTS) // 2, 1), _PAPER_ELEMENTS)
        self._use(Subarray(model, trim=whole("auxiliary elements at each end", auxiliary, 1, self.channels // 2 - 1)))
