"""Judge answers with a model, and measure the judge."""
