"""Several outputs as one."""

from collections.abc import Iterable

from ..pipeline.batch import Batch, Output


class FanOut:
    """An output whose reader has had enough, as ``head`` does, is dropped, and the others go on."""

    def __init__(self, outputs: Iterable[Output] = ()) -> None:
        self.outputs = list(outputs)

    def write(self, batch: Batch) -> None:
        for output in self.outputs:
            try:
                output.write(batch)
            except BrokenPipeError:
                self.outputs = [each for each in self.outputs if each is not output]
