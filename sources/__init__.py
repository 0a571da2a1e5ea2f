"""Where events come from: hooks, transcripts, files, commits and other memory tools."""
