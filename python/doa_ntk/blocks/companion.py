"""How Companion's programs make our blocks: late, so that each can take what it lacks from the others.

A block's item size is fixed when it is made, and Companion makes blocks in no useful order. But it makes them all
before it connects any.
"""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from ..errors import InputError
from .base import Block
from .chain import WindowBlock
from .failure import report
from .sharing import Shared

log = logging.getLogger(__name__)


class Placed:
    """Stands for a block of this ``kind`` in ``flowgraph``. ``typed`` holds its parameters, with blanks."""

    def __init__(self, flowgraph: Any, kind: type[Block], typed: Mapping[str, Any]) -> None:
        self._all: list[Placed] = vars(flowgraph).setdefault("_doa_ntk_placed", [])
        self._all.append(self)
        self._kind = kind
        self._block: Block | None = None
        self._typed = self._heard = dict(typed)  # the values that it follows, and the last that Companion sent
        self._given: dict[str, Any] = {}  # the block's arguments
        self._early: list[Callable[[Block], Any]] = []

    def __getattr__(self, name: str) -> Any:
        """Companion sets a block's alias, affinity and buffers before the next is placed. That can wait."""
        if name.startswith("set_") and not self._block:
            return lambda *args: self._early.append(lambda block: getattr(block, name)(*args))
        if name.startswith("__"):
            raise AttributeError(name)
        self._make_all()
        return getattr(self._block, name)

    def qwidget(self) -> Any:
        """A frame that the block's window will fill."""
        from ..display.theme import frame

        holder = frame()
        self._early.append(lambda block: holder.layout().addWidget(block.qwidget()))
        return holder

    def _shared(self) -> Shared:
        return Shared([(each._kind, each._typed) for each in self._all], self._radio_channels)

    def _radio_channels(self) -> set[int]:
        return {each._block.channels for each in self._all if each._block and hasattr(each._block, "radio")}

    def _make_all(self) -> None:
        """Bad parameters end the program with their cause, and no traceback."""
        waiting = [each for each in self._all if not each._block]
        shared = self._shared()
        for each in sorted(waiting, key=lambda each: shared.turn(each._kind)):
            try:
                each._make(shared)
            except (InputError, OSError) as error:
                report(each._kind.title, error)
                raise SystemExit(1) from None

    def _make(self, shared: Shared) -> None:
        self._given = shared.filled(self._kind, self._typed)
        self._block = self._kind.place(**self._given)
        for action in self._early:
            action(self._block)

    def follow(self, typed: Mapping[str, Any]) -> None:
        """A variable has changed. The block follows, and then those that take from it; or each says why it cannot.

        A value that was refused is tried again with each later change, but does not hold that change back.
        """
        news = {name: value for name, value in typed.items() if value != self._heard[name]}
        self._heard = dict(typed)
        if not (news and self._block):
            self._typed = self._typed | news
            return
        with_news = self._typed | news
        cause = self._try(self._heard)
        if cause and with_news != self._heard:
            cause = self._try(with_news)
        for each in [self] if cause else self._all:
            if refusal := cause or each._try(each._typed):
                self._refuse(f"{each._kind.title} refused: {refusal}.")

    def _try(self, typed: dict[str, Any]) -> str:
        """Returns the cause if the block cannot have these parameters."""
        assert self._block
        before, self._typed = self._typed, typed
        try:
            filled = self._shared().filled(self._kind, typed)
            self._block.change(**{name: value for name, value in filled.items() if value != self._given[name]})
        except (InputError, OSError) as error:
            self._typed = before
            return str(error)
        self._given = filled
        return ""

    def _refuse(self, text: str) -> None:
        log.error("%s", text)
        for each in self._all:
            if isinstance(each._block, WindowBlock):
                each._block.panel.notify(text)
