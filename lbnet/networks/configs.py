"""The shapes of our networks, by the names that people choose them with. Imports no torch."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, get_args

from lbnet.checks import check_choice, check_whole
from lbnet.errors import LBNetError

Block = Literal["frdab", "rcab", "imdb"]
Link = Literal["channel", "spatial", "concat"]
Attention = int | Literal["published"]
"""The side of the square attention windows, or the authors' runs of a sixteenth of the picture."""

SCALES = (2, 3, 4)
WINDOWS = range(4, 65)
DEFAULT_WINDOW = 16


@dataclass(frozen=True, kw_only=True)
class LBNetConfig:
    """The paper's two variants and its ablations."""

    architecture: ClassVar[str] = "lbnet"
    scale: int = 4
    channels: int = 32
    modules: int = 3
    """Local Feature Fusion Modules. Each is used twice."""
    block: Block = "frdab"
    link: Link = "channel"
    """How the first branch of the symmetric CNN feeds the second."""
    transformer: bool = True
    recursions: int = 2
    """S in the paper: each encoder layer is applied S + 1 times."""
    attention_width: int = 144
    heads: int = 8

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, SCALES)
        check_whole("channels", self.channels, 4, 128)
        check_whole("modules", self.modules, 1, 12)
        check_choice("block", self.block, get_args(Block))
        check_choice("link", self.link, get_args(Link))
        check_choice("transformer", self.transformer, (True, False))
        check_whole("recursions", self.recursions, 0, 3)
        check_whole("attention_width", self.attention_width, 1, 1152)
        check_whole("heads", self.heads, 1, 32)
        if self.channels % 2:
            raise LBNetError(f"channels must be even, not {self.channels}.")
        if self.attention_width % self.heads:
            raise LBNetError("attention_width must be a multiple of heads.")

    @property
    def token_width(self) -> int:
        return 9 * self.channels


@dataclass(frozen=True, kw_only=True)
class InstantConfig:
    architecture: ClassVar[str] = "instant"
    scale: int = 4
    channels: int = 48
    layers: int = 18
    """Between the first and the last."""

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, SCALES)
        check_whole("channels", self.channels, 4, 256)
        check_whole("layers", self.layers, 1, 32)


@dataclass(frozen=True, kw_only=True)
class RestorerConfig:
    architecture: ClassVar[str] = "restorer"
    scale: int = 1
    channels: int = 32
    """At full size. There are twice as many at half size, and three times at a quarter."""

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, (1,))
        check_whole("channels", self.channels, 4, 128)


Config = LBNetConfig | InstantConfig | RestorerConfig

VARIANTS: dict[str, Config] = {
    "lbnet": LBNetConfig(),
    "lbnet-t": LBNetConfig(channels=18, attention_width=162, heads=6),
    "instant": InstantConfig(),
    "restorer": RestorerConfig(),
}


def make_config(architecture: str, fields: dict[str, Any]) -> Config:
    """From what a checkpoint or a run has stored."""
    return type(VARIANTS[architecture])(**fields)


def parse_attention(value: str | int) -> Attention:
    if value == "published":
        return "published"
    if str(value) not in map(str, WINDOWS):
        raise LBNetError(
            f"attention must be a window size from {WINDOWS[0]} to {WINDOWS[-1]}"
            f" or 'published', not {value!r}."
        )
    return int(value)


def variant_of(config: Config) -> str:
    """The name of this shape, or "custom"."""
    for name, variant in VARIANTS.items():
        if type(variant) is type(config) and replace(variant, scale=config.scale) == config:
            return name
    return "custom"
