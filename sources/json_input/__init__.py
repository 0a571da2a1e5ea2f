"""Reading JSON that other programs wrote."""
