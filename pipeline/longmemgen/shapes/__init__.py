"""Question shapes, and the gold answers that they compute."""
