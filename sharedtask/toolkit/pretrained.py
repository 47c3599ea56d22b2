"""Pretrained models from the Hugging Face hub or a folder, for systems of any task.

torch and transformers are optional, so they are imported inside the functions.
"""

import contextlib
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sharedtask.base.errors import InputError, SharedTaskError, quote

Head = Literal["encoder", "masked-lm"]
Precision = Literal["auto", "float32", "bfloat16", "float16"]

# A sequence limit above this is transformers' way of saying that none was recorded.
_LARGEST_REAL_LIMIT = 1_000_000
_USUAL_LIMIT = 512
# Between one model's vectors on two devices, or at two precisions.
_LEAST_COSINE = 0.99
# What the last check loaded, until one load takes it: a large vocabulary takes seconds to read.
_checked: dict[tuple[str, Head, int | None], tuple[Any, Any]] = {}


@dataclass(frozen=True)
class Pretrained:
    """A model in evaluation mode on its device, with its tokenizer."""

    name: str
    model: Any
    tokenizer: Any
    device: Any
    dtype: Any

    @property
    def max_length(self) -> int:
        """The longest sequence that the model takes, special tokens included."""
        limits = [self.tokenizer.model_max_length]
        if positions := getattr(self.model.config, "max_position_embeddings", None):
            # The RoBERTa family numbers positions from just past its padding index.
            padding = getattr(getattr(self.model.base_model, "embeddings", None), "padding_idx", None)
            limits.append(positions if padding is None else positions - padding - 1)
        return int(min((limit for limit in limits if 0 < limit < _LARGEST_REAL_LIMIT), default=_USUAL_LIMIT))

    @contextlib.contextmanager
    def autocast(self) -> Iterator[None]:
        """Run the model at its precision, keeping gradients."""
        import torch

        with torch.autocast(self.device.type, self.dtype) if self.dtype != torch.float32 else contextlib.nullcontext():
            yield

    @contextlib.contextmanager
    def inference(self) -> Iterator[None]:
        """Run the model at its precision, without gradients."""
        import torch

        with torch.inference_mode(), self.autocast():
            yield


def load_pretrained(
    name: str,
    *,
    head: Head = "encoder",
    layers: int | None = None,
    device: str = "auto",
    precision: Precision = "auto",
    trainable: bool = False,
) -> Pretrained:
    """Load a model by its hub name or from a folder, or raise a `SharedTaskError` that says why not.

    `layers` loads only that many of the lowest layers. Unless the model is to be `trainable`, its matrices are stored
    at the reduced precision; embeddings and normalization stay in float32.
    """
    import torch

    # On a CPU, torch keeps a kernel for each of the last 1,024 shapes: gigabytes, where batches differ in length.
    for variable in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "32")
    place = choose_device(device)
    dtype = _choose_dtype(place, precision)
    key = name, head, layers
    model, tokenizer = _checked.pop(key) if key in _checked else _load(*key)
    if not trainable:
        model.requires_grad_(False)
        for module in model.modules():
            if isinstance(module, torch.nn.Linear):
                module.to(dtype)
    try:
        model.to(place)
    except RuntimeError as error:
        raise _cannot_load(name, _first_line(error), "Choose a smaller model, or device=cpu.") from error
    return Pretrained(name, model.eval(), tokenizer, place, dtype)


def check_pretrained(
    name: str, *, head: Head = "encoder", layers: int | None = None, device: str = "auto", precision: Precision = "auto"
) -> Any:
    """Raise now what `load_pretrained` would raise later, or return the model's configuration; for a system's `check`.

    It downloads the model if need be, so that workers do not race to. Weights are mapped, not read.
    """
    _choose_dtype(choose_device(device), precision)
    _checked.clear()
    _checked[name, head, layers] = _load(name, head, layers)
    return _checked[name, head, layers][0].config


def check_same_model(folder: Path, saved: Any, now: Any, *, kind: str, parameters: str) -> None:
    """Refuse the model saved in `folder` if it was trained on top of another pretrained model; for a system's `load`.

    `saved` and `now` are fingerprints: NumPy arrays of unit vectors, along their last axis, that the pretrained model
    makes of a fixed text. Its name would not do: a model may be moved under a new name, or changed under the old one.
    The message calls it by its `kind`, and names the `parameters` that choose it.
    """
    is_same = now.shape == saved.shape and ((now * saved).sum(axis=-1) >= _LEAST_COSINE).all()
    if not is_same:
        raise InputError(
            f"{folder}: this model was trained with another {kind}.\nSet {parameters} as then, or train it again."
        )


def choose_device(device: str) -> Any:
    """The torch device that a `device` parameter stands for, or a `SharedTaskError` if it cannot be used."""
    import torch

    if device == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        place = torch.device(device)
        torch.ones(1, device=place).item()
    except Exception as error:  # torch reports an absent backend with any of four exception types
        raise SharedTaskError(
            f"the device {quote(device)} cannot be used: {_first_line(error)}\nUse auto, cpu, mps, cuda or cuda:N."
        ) from error
    return place


def _choose_dtype(device: Any, precision: str) -> Any:
    import torch

    if precision in ("float32", "bfloat16", "float16"):
        return getattr(torch, precision)
    if precision != "auto":
        raise SharedTaskError(f"unknown precision {quote(precision)}.\nUse auto, float32, bfloat16 or float16.")
    # Emulated bfloat16 is slower than float32, so only hardware support counts.
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        probes = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
        native = device.type == "cpu" and any(getattr(torch.cpu, probe, lambda: False)() for probe in probes)
        # The processor's flags stay the same where ONEDNN_MAX_CPU_ISA forbids their use.
        native = native and torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def _load(name: str, head: Head, layers: int | None) -> tuple[Any, Any]:
    folder = Path(name).expanduser()
    is_folder = bool(name) and os.path.isdir(folder)  # noqa: PTH112 (Path.is_dir raises on an overlong name)
    if is_folder and not (folder / "config.json").is_file():
        raise _cannot_load(name, "the folder has no config.json.", "Give a folder written by save_pretrained.")
    if not is_folder and (name.startswith((".", "~")) or folder.is_absolute()):
        raise _cannot_load(name, "there is no such folder.", "Give a model's folder, or its name on Hugging Face.")
    # Otherwise transformers asks the hub to convert a model that has no safetensors file.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    try:
        if is_folder:
            return _read(str(folder), head, layers, download=False)
        # A cached model loads at once, and also when the network is down.
        with contextlib.suppress(Exception):
            return _read(name, head, layers, download=False)
        logging.getLogger("sharedtask").warning("%s is not on this machine yet, so it is downloaded now.", name)
        return _read(name, head, layers, download=True)
    except SharedTaskError:
        raise
    except Exception as error:  # the hub, the network, JSON, safetensors and torch each have their own
        remedy = (
            "Check that the folder holds a complete model and its tokenizer."
            if is_folder
            else "Check the name and the connection to Hugging Face, or give a folder that holds the model."
        )
        raise _cannot_load(name, _first_line(error), remedy) from error


def _read(name: str, head: Head, layers: int | None, *, download: bool) -> tuple[Any, Any]:
    import torch
    import transformers

    options = {"local_files_only": not download, "trust_remote_code": False}
    with _quiet():
        config = transformers.AutoConfig.from_pretrained(name, **options)
        if config.is_encoder_decoder:
            raise _cannot_load(name, "it is an encoder-decoder model.", "Choose an encoder such as BERT or XLM-R.")
        if layers is not None:
            if layers > config.num_hidden_layers:
                cause = f"it has {config.num_hidden_layers} layers, and layer {layers} was asked for."
                raise _cannot_load(name, cause, "Choose a lower layer.")
            config.num_hidden_layers = layers
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        # Without its files, a tokenizer is built empty and reads every word as unknown.
        if not tokenizer.is_fast or len(tokenizer) <= 2 * len(tokenizer.all_special_ids):
            raise _cannot_load(name, "it has no usable tokenizer.", "Save its tokenizer.json beside the weights.")
        family = transformers.AutoModelForMaskedLM if head == "masked-lm" else transformers.AutoModel
        model, report = family.from_pretrained(
            name, config=config, dtype=torch.float32, output_loading_info=True, **options
        )
    # transformers fills absent weights with random numbers. Only the pooler, which nothing here uses, may be absent.
    if absent := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        kind = "a masked language model" if head == "masked-lm" else "an encoder"
        raise _cannot_load(name, f"it lacks {len(absent)} weights, such as {absent[0]}.", f"Choose {kind}.")
    return model, tokenizer


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    hide_progress = logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.CRITICAL)
    if hide_progress:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hide_progress:
            logging.enable_progress_bar()


def _cannot_load(name: str, cause: str, remedy: str) -> SharedTaskError:
    return SharedTaskError(f"cannot load the model {quote(name, limit=200)}: {cause}\n{remedy}")


def _first_line(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
