"""The whole pipeline with no flowgraph, as fast as a device's samples can be read."""

import os
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain, groupby, islice
from typing import TypeVar

import numpy as np

from ..stream.front_end import FrontEnd
from ..stream.records import Chunk, Frames
from .batch import Batch
from .finder import Finder

Item = TypeVar("Item")

# Chunks are small, to stay in cache. But a batch costs as much as 100 frames, so it takes several.
_GATHERED_CHUNKS, _GATHERED_FRAMES = 16, 2048


def replay(chunks: Iterable[Chunk], front_end: FrontEnd, finder: Finder) -> Iterator[Batch]:
    """Each channel gets a fresh copy of ``finder``. The next frames are made on other cores meanwhile."""
    finders: dict[float, Finder] = defaultdict(finder.fresh)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        made = (front_end.push(chunk, pool.map) for chunk in (_ahead(chunks) if front_end.filters else chunks))
        with closing(_ahead(_gathered(made))) as coming:
            for frames in chain.from_iterable(coming):
                yield finders[frames.metadata["channel"][0]].push(frames)


def _gathered(made: Iterator[list[Frames]]) -> Iterator[list[Frames]]:
    """The frames of several chunks at a time, joined wherever they are alike."""
    for first in made:
        waiting, more = first, islice(made, _GATHERED_CHUNKS - 1)
        while sum(frames.size for frames in waiting) < _GATHERED_FRAMES and (each := next(more, None)) is not None:
            waiting += each
        waiting.sort(key=lambda frames: frames.metadata["channel"][0])
        alike = groupby(waiting, lambda frames: frames.tuning)
        yield [_joined(list(run)) for _, run in alike]


def _joined(run: list[Frames]) -> Frames:
    covariances, metadata = (np.concatenate([frames[part] for frames in run]) for part in (0, 1))
    return run[-1]._replace(covariances=covariances, metadata=metadata)


def _ahead(items: Iterable[Item]) -> Generator[Item, None, None]:
    """The same items, each made on another thread before it is wanted."""
    left = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, left, None) for _ in range(2))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, left, None))
            yield item
