"""Why an object was missed, and which reference photos to take."""
