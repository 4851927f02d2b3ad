"""Review queues, statistics and the web app."""
