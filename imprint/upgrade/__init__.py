"""Bringing what an earlier release stored up to date."""
