"""The steps of an incremental run, which detection and indexing share."""
