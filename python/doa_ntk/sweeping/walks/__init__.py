"""Calibrating from a beacon that is walked round the array, or an array that is driven round near a transmitter."""
