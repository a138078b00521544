"""Querying an index: short list, spatial verification and query expansion."""
