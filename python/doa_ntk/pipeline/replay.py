"""The whole pipeline with no flowgraph, as fast as a device's samples can be read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from ..stream.front_end import FrontEnd
from ..stream.records import Chunk
from .batch import Batch
from .finder import Finder


def replay(chunks: Iterable[Chunk], front_end: FrontEnd, finder: Finder) -> Iterator[Batch]:
    """Each channel gets a fresh copy of ``finder``. The next frames are made on another core meanwhile."""
    finders: dict[float, Finder] = defaultdict(finder.fresh)
    made = map(front_end.push, chunks)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, made, None)
        while (batches := coming.result()) is not None:
            coming = pool.submit(next, made, None)
            for frames in batches:
                yield finders[frames.metadata["channel"][0]].push(frames)
