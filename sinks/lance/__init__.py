"""LanceDB: vectors, counts and shared stores. Importing it takes seconds."""
