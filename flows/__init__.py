"""The wiring: the only code that opens channels and starts tasks."""
