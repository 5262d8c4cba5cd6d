"""Handing part of an array's memory back to the system."""

import ctypes
import mmap
import sys

from lbnet.images.picture import Pixels

HUGE_PAGE = 2**21


def give_back(pixels: Pixels) -> None:
    """Their values are lost. Only Linux does this, and only for whole pages inside the array."""
    address = pixels.ctypes.data
    start = address + -address % HUGE_PAGE
    length = (address + pixels.nbytes - start) // HUGE_PAGE * HUGE_PAGE
    if sys.platform == "linux" and pixels.flags.c_contiguous and length > 0:
        madvise = ctypes.CDLL(None).madvise
        madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), mmap.MADV_DONTNEED)
