"""From frames to batches of bearings, and what a screen shows of them."""
