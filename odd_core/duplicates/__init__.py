"""Near-duplicates: candidate pairs from the inverted file, their classification, and clustering."""
