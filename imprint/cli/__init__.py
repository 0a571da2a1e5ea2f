"""The `imprint` command."""
