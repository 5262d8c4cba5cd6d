"""Putting quicker layers in the place of plain ones."""

from collections.abc import Callable
from typing import Self

from torch import nn


class Variant(nn.Module):
    """For a subclass of a plain layer that computes the same in another way."""

    @classmethod
    def of(cls, plain: nn.Module) -> Self:
        """It shares the plain layer's settings and parameters, under the same names."""
        variant = cls.__new__(cls)
        variant.__setstate__(plain.__getstate__())
        return variant


def swap[Layer: nn.Module](
    network: nn.Module, kind: type[Layer], make: Callable[[Layer], nn.Module]
) -> None:
    """Replace each layer that is exactly of this kind."""
    for name, layer in list(network.named_modules()):
        if type(layer) is kind:
            network.set_submodule(name, make(layer))
