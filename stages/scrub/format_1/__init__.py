"""The scrubber of format 1. Never change it: stored ids and tombstones are digests of what it gave.

It decides nothing that is stored today. It only tells what an earlier release made of the same source.
"""
