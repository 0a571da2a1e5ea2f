"""HTTP and MCP over the operations, for the Unix socket and the TCP port."""
