"""An actor and a critic for CartPole, whose weights are one flat array, and the Adam optimiser."""

from itertools import pairwise
from typing import Any

import numpy
from numpy.typing import NDArray

Array = NDArray[Any]
Layers = list[tuple[Array, Array]]

#: The widths of the actor, which gives the odds of pushing right, and of the critic.
WIDTHS = [4, 64, 64, 1]
LENGTH = 2 * sum((inputs + 1) * outputs for inputs, outputs in pairwise(WIDTHS))
ENTROPY_BONUS = 0.01


def layers(flat: Array) -> tuple[Layers, Layers]:
    """The actor's and the critic's matrices and biases, as views of `flat`."""
    found, start = [], 0
    for inputs, outputs in 2 * list(pairwise(WIDTHS)):
        middle = start + inputs * outputs
        found.append((flat[start:middle].reshape(inputs, outputs), flat[middle : middle + outputs]))
        start = middle + outputs
    return found[: len(found) // 2], found[len(found) // 2 :]


def initial_weights(seed: int) -> Array:
    flat, generator = numpy.zeros(LENGTH, "f4"), numpy.random.default_rng(seed)
    for network in layers(flat):
        for matrix, _ in network[:-1]:
            matrix[:] = generator.normal(0, len(matrix) ** -0.5, matrix.shape)
    return flat


def forward(network: Layers, states: Array) -> list[Array]:
    """The input of each layer, and then the output."""
    values = [states]
    for matrix, bias in network[:-1]:
        values.append(numpy.tanh(values[-1] @ matrix + bias))
    return [*values, (values[-1] @ network[-1][0] + network[-1][1])[..., 0]]


def backward(network: Layers, values: list[Array], slope: Array, into: Layers) -> None:
    slope = slope[:, None]
    for index in reversed(range(len(network))):
        inputs, (by_matrix, by_bias) = values[index], into[index]
        by_matrix[:], by_bias[:] = inputs.T @ slope, slope.sum(0)
        if index:
            slope = slope @ network[index][0].T * (1 - inputs * inputs)


def gradient(weights: Array, states: Array, actions: Array, returns: Array) -> Array:
    """Of the advantage actor-critic loss, averaged over a batch."""
    result = numpy.empty(LENGTH, "f4")
    (actor, critic), (by_actor, by_critic) = layers(weights), layers(result)
    acted, judged = forward(actor, states), forward(critic, states)
    advantage, chance = returns - judged[-1], 0.5 + 0.5 * numpy.tanh(acted[-1] / 2)
    slope = (chance - actions) * advantage + ENTROPY_BONUS * acted[-1] * chance * (1 - chance)
    backward(actor, acted, slope / len(states), by_actor)
    backward(critic, judged, -advantage / len(states), by_critic)
    return result


class Adam:
    def __init__(self, weights: Array, rate: float = 1e-3) -> None:
        self.weights, self.rate, self.steps = weights, rate, 0
        self.mean, self.square = numpy.zeros_like(weights), numpy.zeros_like(weights)

    def step(self, gradient: Array) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.001 * (gradient * gradient - self.square)
        rate = self.rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.weights -= rate * self.mean / (numpy.sqrt(self.square) + 1e-8)
