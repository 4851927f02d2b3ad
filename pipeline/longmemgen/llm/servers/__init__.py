"""Set up and run a model server."""
