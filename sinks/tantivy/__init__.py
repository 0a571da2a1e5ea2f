"""The tantivy view: entries by word and by filter."""
