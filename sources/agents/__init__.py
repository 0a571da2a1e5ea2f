"""What hooks and transcripts share: the agents' tools, and the text that their clients add."""
