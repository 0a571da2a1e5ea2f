"""The wiring. Start at capture.py."""
