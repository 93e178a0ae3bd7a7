"""Where bearings go: logs and maps."""
