"""A transformer's matrices in 8-bit integers, which an x86 processor multiplies two to nine times as fast as floats."""

from typing import Any

import torch

from sharedtask.toolkit import Pretrained, choose_device

LARGEST_INPUT, ZERO_POINT = 127, 128
LARGEST_WEIGHT = 64
"""Without VNNI, two products are added in 16 bits, which larger weights would overflow."""
SAMPLE_SHAPE = (8, 24)
"""Of the random text that shows how each matrix's inputs are spread. Real text did no better."""


def is_supported(device: str) -> bool:
    """Whether the device is an x86 processor with AVX2 or better."""
    has_vectors = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return bool(choose_device(device).type == "cpu" and has_vectors and torch.backends.mkldnn.is_available())


class Int8Linear:
    """A linear layer's `forward`. Each position is rounded on a scale of its own, so that its batch does not matter.

    A few dimensions of the inputs are far larger than the rest, and would leave them little precision. So the inputs
    are centred, and half of their spread is moved into the weights (SmoothQuant; Xiao et al. 2023).
    """

    def __init__(self, weights: Any, biases: Any, sample: Any) -> None:
        mean, spread = sample.mean(0), sample.std(0)
        smoothing = ((spread + 0.1 * spread.mean()) / weights.std(0).clamp(min=1e-6)).sqrt()
        self.input_scales, self.input_shifts = 1 / smoothing, -mean / smoothing
        self.biases = torch.nn.functional.linear(mean, weights, biases)
        weights = weights * smoothing
        self.weight_scales = _scales(weights, LARGEST_WEIGHT)[:, 0]
        rounded = (weights / self.weight_scales[:, None]).round().to(torch.int8)
        self.weights = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.weight_zero_points = torch.zeros(len(weights), dtype=torch.int64)

    def __call__(self, inputs: Any) -> Any:
        smoothed = torch.addcmul(self.input_shifts, inputs, self.input_scales)
        scales = _scales(smoothed, LARGEST_INPUT)
        rounded = smoothed.div_(scales).add_(ZERO_POINT + 0.5).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, ZERO_POINT, self.weights, self.weight_scales, self.weight_zero_points,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return torch.addcmul(self.biases, products, scales, out=products)


def quantize(pretrained: Pretrained) -> Any:
    """Make the encoder of a float32 model on the CPU compute in integers; return a sample of the model's outputs."""
    model, tokenizer = pretrained.model, pretrained.tokenizer
    layers = [module for module in model.base_model.modules() if isinstance(module, torch.nn.Linear)]
    samples: dict[Any, Any] = {}
    hooks = [layer.register_forward_pre_hook(samples.__setitem__) for layer in layers]
    text = torch.randint(min(len(tokenizer), 20_000), SAMPLE_SHAPE, generator=torch.Generator().manual_seed(0))
    text[:, 3::7] = tokenizer.mask_token_id
    text[:, 0], text[:, -1] = tokenizer("")["input_ids"]
    with pretrained.inference():
        outputs = model(input_ids=text).logits
        for hook in hooks:
            hook.remove()
        for layer, (inputs,) in samples.items():
            layer.forward = Int8Linear(layer.weight, layer.bias, inputs.flatten(0, -2))
    return outputs.flatten(0, -2)


def _scales(rows: Any, largest: int) -> Any:
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp(min=1e-12) / largest
