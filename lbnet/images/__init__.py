"""Files to and from one Picture type, with depth, alpha, profile and metadata."""
