"""Measuring an array at known angles: sweeping, realigning and verifying."""
