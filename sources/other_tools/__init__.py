"""What other memory tools hold, with one reader for each."""
