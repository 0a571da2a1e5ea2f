"""Connecting the agents, checking that they are connected, and updating."""
