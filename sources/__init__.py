"""Where events come from: the hook socket, the spool and transcripts."""
