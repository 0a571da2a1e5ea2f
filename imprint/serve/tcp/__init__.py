"""The TCP port. Only `port` and `access` are imported before its first client comes."""
