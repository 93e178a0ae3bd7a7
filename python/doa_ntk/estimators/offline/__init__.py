"""The baselines of the NTK paper. They train slowly, or need elements that only couple."""
