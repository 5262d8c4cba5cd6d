"""Linked, zoomable views of two or three pictures."""
