"""The release, apart from the package's top so that every layer may import it."""

__version__ = "0.5.0"
