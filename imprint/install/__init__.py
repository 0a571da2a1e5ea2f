"""Registering hooks in the agents' settings, and taking them out again."""
