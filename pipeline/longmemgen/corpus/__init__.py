"""Records, the ontology and the store."""
