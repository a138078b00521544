"""Learning from the finds that a user confirmed or rejected."""
