"""What git and the files of a checkout say about its code."""
