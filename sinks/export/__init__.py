"""Exports, for programs and for people."""
