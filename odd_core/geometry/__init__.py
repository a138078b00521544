"""Boxes, polygons and homographies, and fitting a homography to matched affine regions."""
