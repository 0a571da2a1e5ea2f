"""Records, settings, errors and ports. It imports nothing else of ours but `api`."""
