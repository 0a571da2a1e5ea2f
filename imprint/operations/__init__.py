"""What the service can be asked to do, each written once."""
