"""A radio that everyone has: a full-wave model of the array, and transmitters around it."""
