"""The exact field's velocity on the rectified path, in f32, beside the same softmax in PyTorch.

Neither side's time includes preparing the data, which is done once for many calls; ours is shown as set-up.
"""

from collections.abc import Callable, Iterator

import torch
from harness import duration, library_timing, peak_flops, print_table, seconds_per_call, verdict
from inputs import shared_inputs
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad, scaled_dot_product_attention

# Points, rows, dimensions, and the speed-up aimed for.
CASES = ((256, 60_000, 784, 2), (1024, 100_000, 50, 2), (4096, 100_000, 2, 8))
TIMES = (0.1, 0.5, 0.9, 0.97, 0.99)
NEAR_PEAK = 0.8
CHECKED_POINTS = 128
REPEATS = 3


def peers(data: Tensor, x: Tensor, t: float) -> dict[str, Callable[[], Tensor]]:
    """The logit -|x - t y|^2 / (2 (1 - t)^2) is, up to a constant, (x, -t / 2) . (y, |y|^2) t / (1 - t)^2."""
    dimension = data.shape[1]
    keys = torch.cat([data, data.square().sum(1, keepdim=True)], 1)
    queries = pad(x, (0, 1), value=-t / 2) * (t / (1 - t) ** 2)

    def attention(width: int) -> Callable[[], Tensor]:
        # The fused kernel needs four axes, and keys and values of one width.
        q, k = (pad(side, (0, width - dimension - 1))[None, None] for side in (queries, keys))

        def run() -> Tensor:
            with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
                return (scaled_dot_product_attention(q, k, k, scale=1.0)[0, 0, :, :dimension] - x) / (1 - t)

        return run

    def chunks() -> Tensor:
        return (torch.cat([(part @ keys.T).softmax(1) @ data for part in torch.split(queries, 64)]) - x) / (1 - t)

    padded = -(-(dimension + 1) // 16) * 16
    return {"attention": attention(dimension + 1), "padded attention": attention(padded), "softmax": chunks}


def measure(points: int, rows: int, dimension: int, target: int, t: float, peak: float) -> list[object]:
    torch.manual_seed(0)
    data = torch.randn(rows, dimension)
    x = (1 - t) * torch.randn(points, dimension) + t * data[torch.randint(rows, (points,))]
    expected = peers(data.double(), x[:CHECKED_POINTS].double(), t)["softmax"]()
    with shared_inputs(data=data, points=x, expected=expected, t=t):
        ours = library_timing("field", "velocity", REPEATS)
    ways = peers(data, x, t)
    name = min(ways, key=lambda way: seconds_per_call(ways[way], at_least=0, repeats=1))
    peer = seconds_per_call(ways[name], repeats=REPEATS)
    peer_error = (ways[name]()[:CHECKED_POINTS] - expected).abs().max()
    ratio = peer / ours["seconds"]
    share = 4 * points * rows * dimension / ours["seconds"] / peak
    return [
        f"{points} x {rows} x {dimension}",
        t,
        duration(ours["seconds"]),
        duration(ours["set_up"]),
        f"{duration(peer)} ({name})",
        f"{ratio:.1f}x",
        f"{share:.0%}",
        f"{ours['error']:.0e} / {peer_error:.0e}",
        verdict(f"{target}x or {NEAR_PEAK:.0%}", (ratio >= target or share >= NEAR_PEAK) and ours["error"] < 1e-3),
    ]


def rows() -> Iterator[list[object]]:
    peak = peak_flops("f32")
    for case in CASES:
        for t in TIMES:
            yield measure(*case, t, peak)


def main() -> None:
    torch.set_flush_denormal(True)  # Or tiny weights would slow the peer on some processors.
    header = ["Points x rows x dimensions", "t", "Ours", "Set-up", "PyTorch's best", "Ratio", "Share of peak"]
    print_table([*header, "Error, ours / PyTorch", "Target"], rows())
    print("\nThe share counts both products in full, so it passes 100% where negligible weights are skipped.")


if __name__ == "__main__":
    main()
