"""Loads pretrained models through transformers, and embeds images and words with them."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError, quoted
from hitmiss._options import Options

if TYPE_CHECKING:
    from PIL.Image import Image

OTHER_EMBEDDERS = f"Name another model or a folder, or use {Options.embed('simple')}."
WEIGHTS = "model.safetensors"
# Most crops are small, and enlarging them only costs time. These families take another size than their own.
# SigLIP runs twice as fast at 160 pixels as at 224; at 128 it no longer recognises things.
DINO_SIDE, SIGLIP_SIDE, USUAL_SIDE = 112, 160, 224


class Halfway(Exception):
    """Ends a model's run at its middle layer, and holds the states that had reached it."""


class PretrainedModel:
    """Gives vectors of unit length. If it knows words, an image's vector lies near that of its description."""

    def __init__(self, name: str, revision: str | None):
        import torch
        import transformers

        source = {"revision": revision, "trust_remote_code": False}
        with quiet(), loading(name, OTHER_EMBEDDERS):
            announce_download(name)
            self.processor = transformers.AutoImageProcessor.from_pretrained(name, **source)
            model = transformers.AutoModel.from_pretrained(name, **source)
            self.knows_words = hasattr(model, "get_text_features") and hasattr(model, "get_image_features")
            if self.knows_words:
                self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
        self.model = (model if self.knows_words else getattr(model, "vision_model", model)).to(best_device()).eval()
        # Nearly twice as fast on such a processor, and the vectors keep a cosine of 0.999 with the exact ones.
        if best_device() == "cpu" and getattr(torch.cpu, "get_capabilities", dict[str, bool])().get("avx512_bf16"):
            self.model.to(torch.bfloat16)

    def images(self, crops: Sequence["Image"]) -> Array:
        import torch

        config = self.model.config
        as_given = {"do_resize": False, "do_center_crop": False}
        side, sizing, resampling = USUAL_SIDE, {}, {}
        if config.model_type.startswith("dinov2"):
            side, sizing = DINO_SIDE, as_given
        elif config.model_type == "siglip" and config.vision_config.image_size == USUAL_SIDE:
            side, sizing, resampling = SIGLIP_SIDE, as_given, {"interpolate_pos_encoding": True}
        squares = [crop.resize((side, side)) for crop in crops]
        inputs = self.processor(squares, return_tensors="pt", **sizing).to(self.model.device, self.model.dtype)
        with torch.inference_mode():
            if self.knows_words:
                return unit_rows(self.model.get_image_features(**inputs, **resampling))
            output = self.model(pixel_values=inputs.pixel_values)
        # A ViT's pooler is often untrained, and its first token serves instead.
        is_pooled = getattr(output, "pooler_output", None) is not None and config.model_type != "vit"
        return unit_rows(output if is_pooled else output.last_hidden_state[:, 0])

    def layouts(self, crops: Sequence["Image"]) -> Array:
        """Vectors that tell which way is up. SigLIP's later layers forget that, so it gives its middle one."""

        def stop(_: object, arguments: tuple[Any, ...]) -> None:
            raise Halfway(arguments[0])

        if self.model.config.model_type != "siglip":  # for DINOv2 and ResNet, the last layer is the better one
            return self.images(crops)
        layers = self.model.vision_model.encoder.layers
        try:
            with layers[len(layers) // 2].register_forward_pre_hook(stop):
                return self.images(crops)
        except Halfway as halfway:
            return unit_rows(halfway.args[0].mean(dim=1))

    def words(self, phrases: Sequence[str]) -> Array:
        import torch

        # SigLIP reads its last token, so it needs the full padding that it was trained with.
        length = self.model.config.text_config.max_position_embeddings
        tokens = self.tokenizer(
            list(phrases), padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        )
        with torch.inference_mode():
            return unit_rows(self.model.get_text_features(**tokens.to(self.model.device)))


def best_device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def unit_rows(output: Any) -> Array:
    """From a tensor, or from a model's output that holds a pooled one."""
    import torch

    vectors = getattr(output, "pooler_output", output)
    return torch.nn.functional.normalize(vectors.flatten(1).float()).cpu().numpy()


def newest_revision(name: str, remedy: str) -> str:
    """The model's latest commit on the hub; or, where that cannot be reached, the one that was last downloaded."""
    import huggingface_hub as hub

    with loading(name, remedy), hub_bars_off():
        return Path(hub.hf_hub_download(name, "config.json")).parent.name


@contextmanager
def loading(name: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the errors of the hub, safetensors, pickle and torch share no other base class
        raise InputError(f"Cannot load the model {quoted(name)}: {reason_of(error)}. {remedy}") from None


def reason_of(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


@contextmanager
def quiet() -> Iterator[None]:
    """Holds back transformers' progress bars, and its remarks on a model, which the user cannot act on."""
    from transformers.utils import logging as remarks

    verbosity, had_bars = remarks.get_verbosity(), remarks.is_progress_bar_enabled()
    with hub_bars_off():  # transformers' switch also moves the hub's
        remarks.set_verbosity_error()
        remarks.disable_progress_bar()
        try:
            yield
        finally:
            remarks.set_verbosity(verbosity)
            if had_bars:
                remarks.enable_progress_bar()


@contextmanager
def hub_bars_off() -> Iterator[None]:
    from huggingface_hub import utils

    were_off = utils.are_progress_bars_disabled()
    utils.disable_progress_bars()
    try:
        yield
    finally:
        (utils.disable_progress_bars if were_off else utils.enable_progress_bars)()


def announce_download(name: str) -> None:
    import huggingface_hub as hub

    try:
        if os.path.isdir(name) or hub.try_to_load_from_cache(name, WEIGHTS):
            return
        size = hub.get_hf_file_metadata(hub.hf_hub_url(name, WEIGHTS)).size
    except Exception:  # the hub's errors share no base class; loading the model reports them
        return
    logging.getLogger("hitmiss").warning(f"Downloading {name} from Hugging Face, once: {size / 1e6:,.0f} MB.")
