"""The message links that nobody need draw: a block finds the others of its chain as the flowgraph starts.

They are not GNU Radio's own subscriptions, along which the end of one block would end the other.
"""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

from .failure import this_or_all

if TYPE_CHECKING:
    from .base import Block

BLOCKS: weakref.WeakSet[Block] = weakref.WeakSet()


class Wiring:
    """What has been drawn in a running flowgraph or, if None, in all of them; and the links that one block adds."""

    def __init__(self, flowgraph: Any) -> None:
        tops = this_or_all(flowgraph)
        self._streams = [edge for top in tops for edge in _edges(top.edge_list())]
        self._messages = [edge for top in tops for edge in _edges(top.msg_edge_list())]
        self._blocks = {block.alias(): block for block in list(BLOCKS)}
        self._added: list[tuple[Block, str, Block, str]] = []

    def upstream(self, block: Block) -> list[Block]:
        """Those of ours whose streams reach it, through any others. The nearest comes first."""
        names = [block.alias()]
        for name in names:
            names += {sender for sender, _, receiver, _ in self._streams if receiver == name} - set(names)
        return [self._blocks[name] for name in names[1:] if name in self._blocks]

    def senders(self, block: Block, port: str) -> list[Block]:
        """Those of ours that are wired to one of its message inputs."""
        wired = (edge[0] for edge in self._messages if edge[2:] == (block.alias(), port))
        return [self._blocks[name] for name in wired if name in self._blocks]

    def link(self, sender: Block, output: str, receiver: Block, port: str) -> None:
        """Unless it is there already."""
        link = sender, output, receiver, port
        if link not in self._added and (sender.alias(), output, receiver.alias(), port) not in self._messages:
            self._added.append(link)
            sender.linked[output] += ((receiver, port),)

    def unlink(self) -> None:
        for sender, output, receiver, port in self._added:
            sender.linked[output] = tuple(each for each in sender.linked[output] if each != (receiver, port))


def _edges(listed: str) -> list[tuple[str, ...]]:
    """GNU Radio lists them as ``sender:port->receiver:port``, a line each."""
    return [tuple(part for end in line.split("->") for part in end.rsplit(":", 1)) for line in listed.splitlines()]
