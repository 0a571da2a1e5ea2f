"""What the model stages share."""
