"""Codecs for the files of other programs: bytes to values and back."""
