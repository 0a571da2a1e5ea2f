"""Count: what a history shows with no model, such as commands that pass, summaries, use and decay."""
