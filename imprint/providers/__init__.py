"""Models that the service runs."""
