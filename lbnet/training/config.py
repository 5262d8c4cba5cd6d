"""The options of a training run. Imports no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from lbnet.checks import check_choice, check_whole
from lbnet.errors import LBNetError
from lbnet.networks.configs import SCALES, VARIANTS, WINDOWS, Config, variant_of

RECIPES = ("fast", "paper")
DEGRADATIONS = ("real", "bicubic", "damage")
DEFAULT_MINUTES = 30.0
PAPER_STEPS = 1_000_000

_SMALL_NETWORKS: dict[str, dict[str, Any]] = {
    "instant": {"patch": 48, "validation_patch": 128},
    "restorer": {"patch": 64, "validation_patch": 96, "degradation": "damage"},
}
_WHOLE_RANGES = {
    "steps": (1, 10**9),
    "batch": (1, 4096),
    "patch": (8, 256),
    "repeats": (1, 8),
    "window": (WINDOWS[0], WINDOWS[-1]),
    "seed": (0, 2**32 - 1),
    "workers": (0, 256),
    "validate_every": (1, 10**9),
    "validation_patch": (8, 512),
}
_NUMBER_RANGES = {
    "minutes": (0.001, 10**6),
    "learning_rate": (1e-9, 10**6),
    "transformer_from": (0, 1),
    "cache_gb": (1e-6, 10**6),
}


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """docs/training.md describes each option. Those left None are settled when the run starts."""

    images: tuple[Path, ...] = ()
    validation: tuple[Path, ...] = ()
    model: str | None = None
    scale: int | None = None
    network: dict[str, Any] = field(default_factory=dict)
    start_from: str | None = None
    teacher: str | None = None
    degradation: str | None = None
    recipe: str = "fast"
    minutes: float | None = None
    steps: int | None = None
    batch: int | None = None
    patch: int | None = None
    repeats: int | None = None
    learning_rate: float | None = None
    transformer_from: float | None = None
    window: int = 16
    seed: int = 0
    device: str = "auto"
    workers: int | None = None
    compile: bool = True
    validate_every: int | None = None
    validation_patch: int | None = None
    cache_gb: float = 8.0

    def __post_init__(self) -> None:
        for option in fields(self):
            if (value := getattr(self, option.name)) is not None:
                object.__setattr__(self, option.name, checked_option(option.name, value))
        if self.minutes is not None and self.steps is not None:
            raise LBNetError("Give minutes or steps, not both.")

    def with_options(self, options: Mapping[str, Any]) -> "TrainingConfig":
        """Those of the network are named as in `network.link`. A budget replaces the other kind."""
        changes: dict[str, Any] = {"network": dict(self.network)}
        if options.keys() & {"minutes", "steps"}:
            changes |= {"minutes": None, "steps": None}
        for name, value in options.items():
            table = changes["network"] if name.startswith("network.") else changes
            table[name.removeprefix("network.")] = value
        return replace(self, **changes)

    def given_options(self) -> dict[str, Any]:
        """Those that differ from the defaults, as `with_options` takes them."""
        defaults = vars(TrainingConfig(network=self.network))
        given = {name: value for name, value in vars(self).items() if value != defaults[name]}
        return given | {f"network.{name}": value for name, value in self.network.items()}

    def share_spent(self, step: int, seconds: float) -> float:
        return min(seconds / (60 * self.minutes) if self.minutes else step / (self.steps or 1), 1)

    def extended(self, more: "TrainingConfig", step: int, seconds: float) -> "TrainingConfig":
        """With the budget of `more` still to go from this point of the run."""
        longer = self.with_options(
            {"minutes": seconds / 60 + more.minutes}
            if more.minutes
            else {"steps": step + (more.steps or 0)}
        )
        joins_at, spent = self.transformer_from or 0, self.share_spent(step, seconds)
        if not 0 < joins_at <= spent:
            return longer
        # The encoder layers have joined in, and must not drop out again.
        joined_at = longer.share_spent(step, seconds) * (joins_at / spent)
        return replace(longer, transformer_from=joined_at)

    def network_config(self, start: Config | None = None) -> Config:
        """The network to train. `start` is that of the checkpoint to start from."""
        base = VARIANTS[self.model] if self.model else start or VARIANTS["lbnet"]
        known = tuple(option.name for option in fields(base) if option.name != "scale")
        for option in self.network:
            check_choice("A network setting", option, known)
        scale = self.scale or (start if type(start) is type(base) and start else base).scale
        wanted = replace(base, scale=scale, **self.network)
        if start and (type(start) is not type(base) or wanted != replace(start, scale=scale)):
            raise LBNetError(
                f"{self.start_from} holds another network ({variant_of(start)}) than the one asked"
                " for. Leave the model and its settings out to go on with it."
            )
        return wanted

    def settled(self, on_gpu: bool, start: Config | None = None) -> "TrainingConfig":
        """With the recipe's choice for every open option that the result depends on."""
        choices: dict[str, Any] = {"validation_patch": 128 if on_gpu else 32}
        if self.recipe == "paper":
            choices |= {"degradation": "bicubic", "batch": 16, "patch": 48, "steps": PAPER_STEPS}
            choices |= {"learning_rate": 2e-4, "transformer_from": 0.0}
        else:
            choices |= {"batch": 48, "patch": 48} if on_gpu else {"batch": 4, "patch": 32}
            choices |= {"degradation": "real", "minutes": DEFAULT_MINUTES}
            choices["learning_rate"] = (0.008 if on_gpu else 0.004) / (4 if self.start_from else 1)
            # On a CPU the Transformer triples the cost of a step, so the CNN trains alone first.
            choices["transformer_from"] = 0.0 if on_gpu or self.start_from else 0.8
        family = (VARIANTS[self.model] if self.model else start or VARIANTS["lbnet"]).architecture
        if family != "lbnet":
            choices |= {"batch": 64, "repeats": 8} if on_gpu else {"batch": 8}
            choices |= _SMALL_NETWORKS[family] | {"transformer_from": 0.0}
        if self.minutes or self.steps:
            choices |= {"minutes": self.minutes, "steps": self.steps}
        open_choices = {key: value for key, value in choices.items() if getattr(self, key) is None}
        settled = replace(self, **open_choices)
        if family == "restorer" and (settled.degradation != "damage" or (settled.patch or 0) % 4):
            raise LBNetError("The restorer needs the degradation damage, and a patch in fours.")
        if family == "restorer" and self.teacher:
            raise LBNetError("The restorer cannot learn from a teacher.")
        if (
            (start or not self.start_from)
            and family != "restorer"
            and settled.degradation == "damage"
        ):
            raise LBNetError("The degradation damage is for the restorer alone.")
        return settled


def checked_option(name: str, value: Any) -> Any:
    """The value in its proper type, or an error that names the option."""
    choices: dict[str, tuple[object, ...]] = {
        "model": tuple(VARIANTS),
        "scale": (1, *SCALES),
        "degradation": DEGRADATIONS,
        "recipe": RECIPES,
        "compile": (True, False),
    }
    if name in choices:
        check_choice(name, value, choices[name])
    elif name in _WHOLE_RANGES:
        check_whole(name, value, *_WHOLE_RANGES[name])
    elif name in _NUMBER_RANGES:
        lowest, highest = _NUMBER_RANGES[name]
        if type(value) not in (int, float) or not lowest <= value <= highest:
            raise LBNetError(f"{name} must be a number from {lowest} to {highest}, not {value!r}.")
    elif name in ("images", "validation"):
        paths = value if isinstance(value, list | tuple) else [value]
        return tuple(Path(_checked_text(name, path)) for path in paths)
    elif name in ("start_from", "teacher", "device"):
        return _checked_text(name, value)
    elif name == "network":
        if not isinstance(value, dict):
            raise LBNetError("network must be a table of settings.")
    else:
        raise LBNetError(f"there is no option {name!r}.")
    return value


def _checked_text(name: str, value: object) -> str:
    if not isinstance(value, str | Path):
        raise LBNetError(f"{name} must be text in quotes, not {value!r}.")
    if any(character < " " for character in str(value)):
        raise LBNetError(f"{name} has a backslash escape in it. Put paths in 'single quotes'.")
    return str(value)
