"""The steps that turn a checkout into installers. build/make.py runs them."""
