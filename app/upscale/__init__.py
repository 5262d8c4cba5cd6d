"""The Upscale page: a queue of pictures, compared live with their results."""
