"""From the samples of a device to frames: integrity, alignment, channels, bursts and framing."""
