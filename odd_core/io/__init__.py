"""Disks and buckets, and the containers that odd stores its data in."""
