"""Where the array meets the Earth."""
