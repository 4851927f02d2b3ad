"""Turn verdicts and rankings into figures."""
