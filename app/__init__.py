"""The desktop window of LBNet Upscaler."""
