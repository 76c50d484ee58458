"""Deep SHAP: DeepLIFT's rescale rule, averaged over the background."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from apportion.arrays import Floats, batches

NOTE = (
    "Deep SHAP is a biased approximation: it adds up, but more rows do not bring it to the Shapley "
    "values, and its error is unknown."
)
_BATCH_CELLS = 1 << 21

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "logistic": expit,
    "exp": np.exp,
    "softmax": lambda x: softmax(x, axis=-1),
}


class Network(NamedTuple):
    weights: Sequence[Floats]
    biases: Sequence[Floats]
    activations: Sequence[str]

    def before_activations(self, inputs: Floats) -> list[Floats]:
        layers = []
        for weight, bias, name in zip(*self, strict=True):
            layers.append(inputs @ weight + bias)
            inputs = ACTIVATIONS[name](layers[-1])
        return layers

    def predict(self, inputs: Floats) -> Floats:
        return ACTIVATIONS[self.activations[-1]](self.before_activations(inputs)[-1])


def deep_values(
    network: Network, rows: Floats, background: Floats, weights: Floats | None
) -> Floats:
    """(rows, inputs, outputs)."""
    outputs = network.weights[-1].shape[1]
    size = max(_BATCH_CELLS // (outputs * max(len(weight) for weight in network.weights)), 1)
    weights = np.ones(len(background)) if weights is None else weights
    values = np.zeros((len(rows), rows.shape[1], outputs))
    for batch in batches(len(background), size):
        references = network.before_activations(background[batch])
        for index, row in enumerate(rows):
            layers = network.before_activations(row[None])
            multipliers = _output_slopes(network.activations[-1], layers[-1], references[-1])
            for depth in reversed(range(len(layers))):
                multipliers = np.tensordot(multipliers, network.weights[depth].T, axes=1)
                if depth:
                    activation = ACTIVATIONS[network.activations[depth - 1]]
                    multipliers *= _secant(activation, layers[depth - 1], references[depth - 1])[
                        :, None
                    ]
            gaps = (row - background[batch]) * weights[batch, None]
            values[index] += np.einsum("boi,bi->io", multipliers, gaps)
    return values / weights.sum()


def _secant(function: Callable[[Floats], Floats], x: Floats, z: Floats) -> Floats:
    widen = 1e-7 * (np.abs(x - z) < 1e-9)
    return (function(x + widen) - function(z - widen)) / (x - z + 2 * widen)


def _output_slopes(name: str, x: Floats, z: Floats) -> Floats:
    """(background, outputs, last layer's units)."""
    identity = np.eye(x.shape[1])
    if name != "softmax":
        return _secant(ACTIVATIONS[name], x, z)[:, None] * identity

    # A class's probability is 1 / sum(exp(other logit - its logit)): a chain of one-input steps.
    def bounded_exp(gaps: Floats) -> Floats:
        return np.exp(np.minimum(gaps, 200))

    x_gaps, z_gaps = (logits[:, None] - logits[:, :, None] for logits in (x, z))
    sums = bounded_exp(x_gaps).sum(axis=2) * bounded_exp(z_gaps).sum(axis=2)
    slopes = -_secant(bounded_exp, x_gaps, z_gaps) * (1 - identity) / sums[:, :, None]
    return slopes - identity * slopes.sum(axis=2, keepdims=True)
