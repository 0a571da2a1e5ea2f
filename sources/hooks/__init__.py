"""The agents' hooks, from the socket or from the spool."""
