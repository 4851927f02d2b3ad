"""The harness that scores memory systems."""
