"""Patterns over prose: pure functions from text to what it says."""
