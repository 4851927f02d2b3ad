"""Words, quantities, dates and BM25."""
