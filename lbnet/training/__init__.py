"""Training LBNet on a folder of pictures."""
