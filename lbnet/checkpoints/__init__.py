"""Weights on disk: our format, the authors' files and the catalogue of models."""
