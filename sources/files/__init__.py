"""Notes, rule files, memory files and chat exports."""
