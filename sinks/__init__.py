"""The journal and its views. No other package imports LanceDB or tantivy."""
