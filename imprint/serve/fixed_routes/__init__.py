"""The routes that keep the paths and field names of Go Imprint, for its clients."""
