"""Memory systems: the baselines, and finding, calling and checking a user's own."""
