"""Search by picture: in an index, with the detector where that is unsure, or with the detector alone."""
