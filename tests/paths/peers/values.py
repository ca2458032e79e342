"""Prints what flow_matching and torchcfm compute for the paths that Rectiflow shares with them.

Each line is: kind, schedule, sigma, sigma_min, t, then the weights of x0, x1 and the noise in x_t and in its velocity.
"""

import torch
from flow_matching.path import AffineProbPath, scheduler  # type: ignore[import-untyped]
from torchcfm import conditional_flow_matching as cfm  # type: ignore[import-untyped]

TIMES = (0.1, 0.37, 0.5, 0.9, 0.999)


def show(label: str, t: float, point: torch.Tensor, velocity: torch.Tensor) -> None:
    print(label, t, *point.flatten().tolist(), *velocity.flatten().tolist())


def main() -> None:
    # Both are linear in (x0, x1, noise), so unit vectors read off the weights.
    x0, x1, noise = torch.eye(3, dtype=torch.float64).unsqueeze(1)
    schedulers = {
        "linear": scheduler.CondOTScheduler(),
        "polynomial:3": scheduler.PolynomialConvexScheduler(3),
        "cosine": scheduler.CosineScheduler(),
        "variance-preserving": scheduler.VPScheduler(),
    }
    matchers = {
        "two-sided linear 0.3 0": cfm.ConditionalFlowMatcher(0.3),
        "two-sided cosine 0.3 0": cfm.VariancePreservingConditionalFlowMatcher(0.3),
        "one-sided linear 0 0.1": cfm.TargetConditionalFlowMatcher(0.1),
        "bridge linear 0.7 0": cfm.SchrodingerBridgeConditionalFlowMatcher(0.7),
    }
    for t in TIMES:
        time = torch.tensor([t], dtype=torch.float64)
        for name, schedule in schedulers.items():
            sample = AffineProbPath(schedule).sample(x0, x1, time)
            show(f"rectified {name} 0 0", t, sample.x_t, sample.dx_t)
        for label, matcher in matchers.items():
            point = matcher.sample_xt(x0, x1, time, noise)
            show(label, t, point, matcher.compute_conditional_flow(x0, x1, time, point))


if __name__ == "__main__":
    main()
