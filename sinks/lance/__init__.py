"""LanceDB: the counts, the vectors and shared stores. The service calls it through `apart.py`."""
