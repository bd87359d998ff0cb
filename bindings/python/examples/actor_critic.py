"""Asynchronous advantage actor-critic on Gymnasium's CartPole.

    python actor_critic.py [--store hither|plasma] [--workers N] [--batch N]

Each worker plays a batch of steps and sends its gradient through the store. The trainer applies the
gradients as they come, and sends each worker the new weights. Random play lasts about 22 steps.
"""

import argparse
import math
import multiprocessing
import os
import random
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import count
from typing import Any

# The matrices are small, and the workers have the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import gymnasium
import network
import numpy
from exchanges import Exchange, open_store
from network import Array

DISCOUNT = 0.99
#: Keeps the critic's targets near 1.
REWARD_SCALE = 0.05


class Player:
    """One CartPole, whose episodes run on from batch to batch."""

    def __init__(self, seed: int) -> None:
        self.world = gymnasium.make("CartPole-v1")
        self.state, _ = self.world.reset(seed=seed)
        self.random, self.steps = random.Random(seed), 0

    def play(self, weights: Array, batch: int) -> Array:
        """The gradient, followed by how many episodes ended and by their steps in all."""
        actor, critic = network.layers(weights)
        states, actions, returns = (numpy.empty(it, "f4") for it in [(batch, 4), batch, batch])
        lengths, first = [], 0
        for index in range(batch):
            odds = network.forward(actor, self.state)[-1]
            action = int(self.random.random() < 0.5 + 0.5 * math.tanh(odds / 2))
            states[index], actions[index] = self.state, action
            self.state, _, has_fallen, is_cut_off, _ = self.world.step(action)
            self.steps += 1
            if has_fallen or is_cut_off or index == batch - 1:
                value = 0.0 if has_fallen else float(network.forward(critic, self.state)[-1])
                for earlier in range(index, first - 1, -1):
                    returns[earlier] = value = REWARD_SCALE + DISCOUNT * value
                first = index + 1
            if has_fallen or is_cut_off:
                lengths.append(self.steps)
                self.state, self.steps = self.world.reset()[0], 0
        gradient = network.gradient(weights, states, actions, returns)
        return numpy.append(gradient, numpy.array([len(lengths), sum(lengths)], "f4"))


def work(join: Callable[[], Exchange], run: int, tickets: Any, batch: int, seed: int) -> None:
    exchange, player, weights = join(), Player(seed), network.initial_weights(0)
    while True:
        report = player.play(weights, batch)
        # Tickets put the reports in the order in which they were finished.
        with tickets.get_lock():
            ticket = tickets.value = tickets.value + 1
        exchange.send(b"%x up %x" % (run, ticket), report)
        weights = exchange.receive(b"%x down %x" % (run, ticket))


def train(join: Callable[[], Exchange], workers: int, batch: int) -> Generator[Array, None, None]:
    """Yields after each update: how many episodes ended in its batch, and their steps in all."""
    context, run = multiprocessing.get_context("fork"), random.getrandbits(16)
    tickets = context.Value("q", 0)
    processes = [
        context.Process(target=work, args=[join, run, tickets, batch, seed], daemon=True)
        for seed in range(workers)
    ]
    for process in processes:
        process.start()
    try:
        exchange, optimiser = join(), network.Adam(network.initial_weights(0))
        for ticket in count(1):
            report = exchange.receive(b"%x up %x" % (run, ticket))
            optimiser.step(report[:-2])
            exchange.send(b"%x down %x" % (run, ticket), optimiser.weights)
            yield report[-2:]
    finally:
        for process in processes:
            process.kill()
            process.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--store", choices=["hither", "plasma"], default="hither")
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--batch", type=int, default=20, help="steps for each gradient")
    parser.add_argument("--goal", type=float, default=200, help="mean steps of 20 episodes")
    parser.add_argument("--samples", type=int, default=1_000_000, help="after which it gives up")
    options = parser.parse_args()
    if min(options.workers, options.batch) < 1:
        parser.error("--workers and --batch must be at least 1")

    recent: deque[float] = deque([0.0] * 20, 20)
    with open_store(options.store) as join:
        started, samples = time.perf_counter(), 0
        with closing(train(join, options.workers, options.batch)) as updates:
            for episodes, steps in updates:
                samples += options.batch
                recent.extend([steps / max(episodes, 1)] * int(episodes))
                mean = sum(recent) / len(recent)
                if samples % 5000 < options.batch:
                    print(f"{samples:9,} samples: the pole stays up for {mean:.0f} steps")
                if mean >= options.goal or samples >= options.samples:
                    break
        rate = samples / (time.perf_counter() - started)
    if mean < options.goal:
        raise SystemExit(f"It has not learnt in {samples:,} samples.")
    print(f"Learnt: {mean:.0f} steps after {samples:,} samples, at {rate:,.0f} a second.")


if __name__ == "__main__":
    main()
