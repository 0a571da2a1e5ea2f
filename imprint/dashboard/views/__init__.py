"""A view calls operations, and names the template and what to fill it with."""
