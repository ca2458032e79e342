"""Whole training steps of the plain mlp with AdamW, beside a PyTorch twin and the machine's peak.

Both sides draw the batch. Ours also clips the gradients and averages the weights; the twin is spared that.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import torch
from harness import duration, library_timing, peak_flops, print_table, verdict
from inputs import shared_inputs
from safetensors.torch import load_file
from torch import Tensor
from twin import Mlp, Mode, Twin, fastest, modes, side_by_side

# Dimensions, width, depth, batch; then the speed-up aimed for, or the share of peak if below 1.
CASES = ((2, 64, 3, 256, 10), (32, 256, 4, 1024, 2), (2, 512, 4, 4096, 0.75))
ODD_SIZES = ((2, 60, 3, 250), (2, 67, 3, 259), (31, 250, 4, 1000), (33, 261, 4, 1031), (2, 500, 4, 4000))
ROWS = 100_000


def gradient_error(twin: Twin, loss: Callable[..., Tensor], ours: Mapping[str, Tensor]) -> float:
    """The largest relative difference from us in the loss or in any layer's gradient, on our batch and weights."""
    x0 = ours["x"] - ours["t"] * ours["target"]
    twin.zero_grad()
    value = loss(x0, x0 + ours["target"], ours["t"])
    torch.autograd.backward(value)
    pairs = [(value.detach(), ours["loss"])]
    for name, parameter in twin.by_name().items():
        if parameter.grad is not None:
            pairs.append((parameter.grad, twin.converted(name, ours[f"gradient.{name}"])))
    return max(float((a.flatten() - b.flatten()).norm() / b.norm()) for a, b in pairs)


def twin_steps(data: Tensor, ours: Mapping[str, Tensor]) -> Iterator[tuple[Mode, Callable[[], None]]]:
    batch = len(ours["x"])
    for mode in modes(try_one_thread=batch <= 512):
        twin = Mlp.from_tensors(ours)
        loss = mode.apply(twin.loss)
        if gradient_error(twin, loss, ours) > (0.05 if mode.bf16 else 1e-3):
            raise SystemExit(f"the twin's gradients differ from ours in the mode {mode}")
        yield mode, training_step(twin, loss, data, batch)


def training_step(twin: Twin, loss: Callable[..., Tensor], data: Tensor, batch: int) -> Callable[[], None]:
    optimizer = torch.optim.AdamW(twin.parameters(), 1e-3, fused=True)

    def step() -> None:
        x1 = data[torch.randint(len(data), (batch,))]
        optimizer.zero_grad()
        torch.autograd.backward(loss(torch.randn_like(x1), x1, torch.rand(batch, 1)))
        optimizer.step()

    return step


def our_gradients(data: Tensor, width: int, depth: int, batch: int, precision: str, **flags: int) -> dict[str, Tensor]:
    with shared_inputs(data=data, width=width, depth=depth, batch=batch, **flags) as folder:
        library_timing("training", f"gradients/{precision}", 1)
        return {name: tensor.clone() for name, tensor in load_file(folder / "gradients.safetensors").items()}


def peer_step(data: Tensor, width: int, depth: int, batch: int) -> tuple[float, str]:
    return fastest(twin_steps(data, our_gradients(data, width, depth, batch, "f32")))


def our_step(data: Tensor, width: int, depth: int, batch: int, **flags: int) -> tuple[float, float]:
    """Seconds and floating-point operations."""
    with shared_inputs(data=data, width=width, depth=depth, batch=batch, **flags):
        timing = library_timing("training", "step", 3)
    return timing["seconds"], timing["flops"]


def label(dimension: int, width: int, depth: int, batch: int) -> str:
    return f"{dimension}-D, {width}x{depth}, batch {batch}"


def compared(peak: float) -> Iterator[list[object]]:
    for dimension, width, depth, batch, target in CASES:
        data = torch.randn(ROWS, dimension)
        errors = []
        for precision in ("f32", "best"):
            tensors = our_gradients(data, width, depth, batch, precision)
            twin = Mlp.from_tensors(tensors)
            errors.append(f"{gradient_error(twin, twin.loss, tensors):.0e}")
        time_ours = partial(our_step, data, width, depth, batch)
        ways = twin_steps(data, our_gradients(data, width, depth, batch, "f32"))
        seconds, peer, way = side_by_side(partial(lambda step: step()[0], time_ours), ways)
        flops = time_ours()[1]
        share = flops / seconds / peak
        yield [
            label(dimension, width, depth, batch),
            duration(seconds),
            f"{duration(peer)} ({way})",
            f"{peer / seconds:.1f}x",
            f"{share:.0%} / {flops / peer / peak:.0%}",
            " / ".join(errors),
            verdict(f"{target}x", peer / seconds >= target)
            if target > 1
            else verdict(f"{target:.0%}", share >= target),
        ]


def odd_sizes(peak: float) -> Iterator[list[object]]:
    for dimension, width, depth, batch in ODD_SIZES:
        seconds, flops = our_step(torch.randn(ROWS, dimension), width, depth, batch)
        yield [label(dimension, width, depth, batch), duration(seconds), f"{flops / seconds / peak:.0%}"]


def main() -> None:
    torch.manual_seed(0)
    peak = peak_flops("best")
    print(f"\nThe machine's peak is {peak / 1e9:.0f} GFLOP/s.")
    header = ["Step", "Ours", "PyTorch's best", "Ratio", "Share of peak, ours / PyTorch"]
    print_table([*header, "Gradients differ by, f32 / auto", "Target"], compared(peak))
    print_table(["Step", "Ours", "Share of peak"], odd_sizes(peak))


if __name__ == "__main__":
    main()
