"""A picture of where a result differs from the truth."""

import numpy as np

from lbnet.evaluation.metrics import Rgb8, luma

LARGEST_ERROR = 48
"""Levels of luma at which the map is brightest. It is fixed, so that maps can be compared."""
COLOURS = ((0, 0, 8), (70, 16, 110), (190, 50, 90), (250, 140, 20), (252, 250, 190))
_STEPS_PER_LEVEL = 4
_BAND_ROWS = 64


def error_map(result: Rgb8, truth: Rgb8) -> Rgb8:
    """The error in luma, from black for none, through purple and orange, to pale yellow."""
    steps = LARGEST_ERROR * _STEPS_PER_LEVEL
    places = np.linspace(0, len(COLOURS) - 1, steps + 1)
    palette = np.stack(
        [np.interp(places, range(len(COLOURS)), c) for c in np.transpose(COLOURS)], 1
    )
    coloured = np.empty_like(truth)
    for top in range(0, len(truth), _BAND_ROWS):
        rows = np.s_[top : top + _BAND_ROWS]
        error = np.abs(luma(result[rows]) - luma(truth[rows])) * _STEPS_PER_LEVEL
        coloured[rows] = palette[np.minimum(error, steps).round().astype(np.intp)]
    return coloured
