"""The one way in for the window, the command line, evaluation and users' programs."""

from collections import deque
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast
from warnings import warn

import numpy as np

from lbnet.errors import LBNetError
from lbnet.hardware.devices import CPU, Device
from lbnet.images.limits import check_size
from lbnet.images.picture import Picture, Pixels
from lbnet.inference.backends.choice import device_for
from lbnet.inference.engine import Backends, Engine
from lbnet.inference.job import GPU_BATCH, Job, Notice, worker_count
from lbnet.inference.options import EngineOptions, Target
from lbnet.inference.planes import Planes
from lbnet.inference.render import Pipeline, Renderer, plan_passes
from lbnet.inference.restoring import Restoration, estimate_damage, plan_restoration
from lbnet.inference.tiling import Box
from lbnet.models.catalogue import DEFAULT_MODEL, ModelEntry, find_model
from lbnet.models.model import Model
from lbnet.models.model_set import ModelSet
from lbnet.networks.configs import Attention

if TYPE_CHECKING:
    from PIL import Image


FEWEST_PIXELS_FOR_FEWER_BITS = 96 * 96
"""Up to here, fewer bits on a CPU save less time than preparing them takes."""


class Upscaler:
    """It holds its weights from the start, so a file that changes later changes nothing."""

    def __init__(self, model: ModelEntry, target: Target, options: EngineOptions) -> None:
        self.model, self.target, self.options = model, target, options
        self._models, self._backends = ModelSet(model, options.attention), Backends()
        self._choose_device()

    @classmethod
    def load(
        cls,
        model: str | Path = DEFAULT_MODEL,
        scale: float | None = None,
        *,
        width: int | None = None,
        height: int | None = None,
        fit: tuple[int, int] | None = None,
        print_size: str | None = None,
        dpi: float | None = None,
        crop: tuple[int, int, int, int] | None = None,
        restore: str | None = None,
        denoise: int | None = None,
        deblur: int | None = None,
        seamless: bool = False,
        attention: Attention | None = None,
        device: str = "auto",
        precision: str = "auto",
        ensemble: bool = False,
    ) -> Self:
        """`model` is a name from `lbnet models` or a file's path."""
        target = Target(
            scale=scale,
            width=width,
            height=height,
            fit=fit,
            print_size=print_size,
            dpi=dpi,
            crop=crop,
        )
        options = EngineOptions(
            restore=restore,
            denoise=denoise,
            deblur=deblur,
            seamless=seamless,
            attention=attention,
            device=device,
            precision=precision,
            ensemble=ensemble,
        )
        return cls(find_model(model), target, options)

    def with_settings(self, target: Target, options: EngineOptions) -> Self:
        """Another Upscaler with the same weights, which shares all that is prepared."""
        if options.attention != self.options.attention:
            return type(self)(self.model, target, options)
        other = copy(self)
        other.target, other.options = target, options
        other._choose_device()
        return other

    @property
    def restores(self) -> bool:
        options = self.options
        by_default = self.model.kind == "built-in" or self._models.is_restorer
        by_hand = options.denoise is not None or options.deblur is not None
        default = "auto" if by_hand or (by_default and options.attention != "published") else "off"
        return (options.restore or default) == "auto"

    @property
    def backends_prepared(self) -> int:
        """It grows during a job that had to prepare one, and so was slower than the next."""
        return len(self._backends)

    def models_for(self, factor: float) -> list[Model]:
        """The networks that enlarge by `factor`, in their order."""
        scales = self.model.scales
        cleans_only = self.model.kind == "built-in" or self._models.is_restorer
        if not scales or (factor == 1 and (cleans_only or (self.restores and scales != [1]))):
            return []
        return [self._models.at_scale(scale) for scale in plan_passes(scales, factor)]

    def output_size(self, width: int, height: int) -> tuple[int, int]:
        return self.target.size_for(width, height, self.model.default_scale)

    def upscale[AnyImage: Image.Image | Pixels | Picture](
        self, image: AnyImage, *, keep_location: bool = False
    ) -> AnyImage:
        """Enlarge a PIL image, a Picture, or an H×W or H×W×C array of uint8 or uint16."""
        picture, convert_back = _as_picture(image, keep_location)
        job = self.start(picture)
        for event in job.run():
            if isinstance(event, Notice):
                warn(event.text, RuntimeWarning, stacklevel=2)
        return cast(AnyImage, convert_back(job.result()))

    def start(self, picture: Picture) -> Job:
        """Check the limits, judge the picture and plan the work. `Job.run` does it."""
        frames, notices = picture.frames, deque[str]()
        largest = max(frames, key=lambda frame: frame.pixels.nbytes)
        depth = largest.channels * largest.pixels.itemsize
        check_size("The picture", largest.size, self.output_size(*largest.size), depth, len(frames))
        pixels = sum(frame.width * frame.height for frame in frames)
        exact = self.options.precision == "fp32" or largest.bits == 16

        @cache
        def engine_for(model: Model) -> Engine:
            device = device_for(self.options.device, model.traits, pixels)
            tiny = not device.is_cuda and pixels <= FEWEST_PIXELS_FOR_FEWER_BITS
            return Engine(model, self._backends, device, exact or tiny, notices.append)

        # An animation is judged as a whole, so that nothing flickers. Pages are judged apart.
        alike = len({(frame.pixels.shape, frame.bits) for frame in frames}) == 1
        animated = alike and frames[0].metadata.milliseconds is not None
        groups = [frames] if animated else [[frame] for frame in frames]
        planned = [self._plan(list(group), engine_for) for group in groups]
        _, how, restoration = planned[0]
        first = how.engines[0] if how.engines else None
        if first and self.options.device.startswith("webgpu") and first.device.is_cpu:
            notices.append("WebGPU cannot do published attention, so the CPU is used.")
        batch = GPU_BATCH // (1 + exact) if first and first.device.is_cuda else 1
        batch = batch if first and first.traits.takes_batches else 1
        results = [pair for pairs, _, _ in planned for pair in pairs]
        return Job(results, how.engines, notices, restoration, batch)

    def _choose_device(self) -> None:
        """A damaged file is reported here too, and not once for each picture."""
        models = self.models_for(self.target.scale or self.model.default_scale)
        device: Device = device_for(self.options.device, models[0].traits) if models else CPU
        self.device_label = device.label
        self.parallel_jobs = worker_count(device)
        """How many small pictures are worth working on at once."""

    def _plan(
        self, frames: list[Picture], engine_for: Callable[[Model], Engine]
    ) -> tuple[list[tuple[Picture, Renderer]], Pipeline, Restoration | None]:
        options, target = self.options, self.target
        x, y, width, height = target.area_of(*frames[0].size)
        size = self.output_size(*frames[0].size)
        factor = target.scale or min(size[0] / width, size[1] / height)
        models = self.models_for(factor)
        _check_untiled(models, width * height)
        sources = {id(frame.pixels): frame.pixels for frame in frames}
        planes, restoration, restorer = Planes.of([*sources.values()]), None, None
        if self.restores:
            found = estimate_damage(self._models.restorer(), [*sources.values()], planes)
            restoration = plan_restoration(found, options.denoise, options.deblur, bool(models))
            if restoration.damage:
                restorer = engine_for(self._models.restorer()), restoration.damage
        how = Pipeline(
            planes=planes,
            restorer=restorer,
            engines=[engine_for(model) for model in models],
            ensemble=options.ensemble,
            nearest=self.model.name == "nearest",
            seamless=options.seamless,
        )
        area = Box(x, y, x + width, y + height)
        renderers = {key: Renderer(pixels, area, size, how) for key, pixels in sources.items()}
        pairs = [(frame, renderers[id(frame.pixels)]) for frame in frames]
        return [(self._result(f, r.output), r) for f, r in pairs], how, restoration

    def _result(self, frame: Picture, pixels: Pixels) -> Picture:
        if self.target.crop:
            frame = frame.cropped(self.target.area_of(*frame.size))
        result = frame.with_pixels(pixels)
        if dpi := self.target.stated_dpi:
            stated = replace(result.metadata, dpi=(dpi, dpi), dpi_is_chosen=True)
            return replace(result, metadata=stated)
        return result


def _as_picture(image: Any, keep_location: bool) -> tuple[Picture, Callable[[Picture], object]]:
    """The picture, and how to turn a result back into what the caller gave."""
    if isinstance(image, Picture):
        return image, lambda result: result
    if isinstance(image, np.ndarray):
        if image.ndim == 2:
            return Picture(image[:, :, None]), lambda result: result.pixels[:, :, 0]
        return Picture(image), lambda result: result.pixels
    from PIL import Image

    from lbnet.images.pillow import from_pil, to_pil

    if not isinstance(image, Image.Image):
        raise LBNetError(
            f"upscale takes a PIL image, an array or a Picture, not {type(image).__name__}."
            " For a file, use PIL's Image.open or lbnet.images.read.read_picture first."
        )
    return from_pil(image), lambda result: to_pil(result, keep_location)


def _check_untiled(models: list[Model], pixels: int) -> None:
    remedy = "Use an attention window, such as --attention 32."
    allowed = models[0].traits.untiled if models else None
    if allowed and pixels not in allowed:
        raise LBNetError(
            f"Published attention takes {allowed[0]} to {allowed[-1]:,} pixels,"
            f" and this picture has {pixels:,}. {remedy}"
        )
    if allowed and len(models) > 1:
        raise LBNetError(f"Published attention cannot go past the model's own scale. {remedy}")
