"""Choosing and wording what is read back: search, the start-up context and lazy injection."""
