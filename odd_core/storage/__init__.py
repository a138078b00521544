"""What odd keeps about a collection: listings, results, corrections and tags."""
