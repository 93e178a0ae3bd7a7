"""Qt widgets. They know nothing of GNU Radio, and `state` knows nothing of Qt."""
