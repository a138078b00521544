"""Describing pictures as bags of visual words, and the inverted file over them."""
