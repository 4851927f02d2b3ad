"""The review page: its server, its routes and its guards."""
