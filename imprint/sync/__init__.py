"""Sharing a project with other machines, through an object store or a folder."""
