"""The language models that the service can ask, and the local embedder."""
