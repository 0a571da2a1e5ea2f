"""The budget gate."""
