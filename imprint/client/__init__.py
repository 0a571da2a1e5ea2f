"""The service's clients: the socket, the MCP relay and the Python API."""
