"""The agents' transcripts, with one reader for each agent."""
