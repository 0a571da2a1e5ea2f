"""HTTP and MCP over the operations."""
