"""Adam in the eigenbasis of each layer's gradients (SOAP, Vyas et al. 2024): it needs far fewer steps than Adam."""

import torch


class Soap:
    def __init__(self, weights):
        self.weights, self.steps = list(weights), 0
        self.states = [
            {
                "mean": torch.zeros_like(weight),
                "square": torch.zeros_like(weight),
                "moments": [torch.zeros(n, n) for n in weight.shape],
                "bases": [torch.eye(n) for n in weight.shape],
            }
            for weight in self.weights
        ]

    @torch.no_grad()
    def step(self, rate):
        self.steps += 1
        for weight, state in zip(self.weights, self.states, strict=True):
            gradient, (left, right) = weight.grad, state["bases"]
            state["mean"].lerp_(gradient, 0.05)
            state["square"].lerp_((left.T @ gradient @ right) ** 2, 0.01)
            scale = (state["square"] / (1 - 0.99**self.steps)).sqrt() + 1e-9
            turned = (left.T @ state["mean"] @ right / scale).clip(-1, 1)
            weight -= rate * (left @ turned @ right.T + 0.003 * weight)
            for moment, new in zip(state["moments"], (gradient @ gradient.T, gradient.T @ gradient), strict=True):
                moment.lerp_(new, 0.01)
            if self.steps % 20 == 1:
                state["bases"] = [torch.linalg.eigh(moment.double())[1].float() for moment in state["moments"]]
            weight.grad = None
