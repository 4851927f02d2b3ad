"""Checks and question-blind probes for any LongMemEval-format file."""
