"""The dashboard: pages drawn on the server from the operations' results, and a little script."""
