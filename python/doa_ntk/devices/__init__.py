"""Radios, recordings and the other things that a rig is made of."""
