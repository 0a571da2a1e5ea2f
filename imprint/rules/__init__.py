"""Rules and proposals: where they come from, and what they overturn."""
