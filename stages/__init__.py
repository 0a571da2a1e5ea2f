"""One transformation a file, from a raw event to the records that the journal keeps."""
