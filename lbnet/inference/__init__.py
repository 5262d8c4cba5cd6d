"""From a picture to its enlargement: tiles, runtimes and batches."""
