"""HTML pages and plots, for the audit and for scores."""
