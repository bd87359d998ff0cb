"""The examples: the search must play perfectly, and the trainer must learn."""

import functools
import re
import subprocess
import sys
from pathlib import Path

import network
import numpy
import pytest
import tree_search
from tree_search import Game

EXAMPLES = Path(tree_search.__file__).parent


def run(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_manual_opens_with_a_program_that_works():
    assert run("quickstart.py") == f"{[1e6] * 4}\n"
    manual = (EXAMPLES.parents[2] / "docs/python.md").read_text()
    assert (EXAMPLES / "quickstart.py").read_text() in manual


@functools.cache
def worth(moves):
    """By exhaustive search: 1, 0 or -1 for the player who has just moved."""
    game = Game(moves)
    replies = [worth(moves + bytes([move])) for move in game.free]
    return -max(replies) if replies else int(game.winner is not None)


@pytest.mark.parametrize(
    "moves",
    [[0, 3, 1, 4], [0, 4, 1], [0], [4], [0, 4, 8], [0, 1], [4, 0, 8], [0, 8]],
    ids=["win", "block", "corner", "centre", "opposite corners", "fork", "diagonal", "far corner"],
)
def test_the_search_finds_a_perfect_move_and_loses_no_visit(store, moves):
    root, simulations = bytes(moves), 8001 if len(moves) < 3 else 3001
    visits = tree_search.search(tree_search.HitherTree(store), b"tree", root, simulations, 2)
    assert sum(visits.values()) == simulations
    worths = {move: worth(root + bytes([move])) for move in Game(root).free}
    assert worths[max(visits, key=visits.get)] == max(worths.values()) > min(worths.values())


def test_the_search_draws_against_itself():
    assert "A draw." in run("tree_search.py", "--simulations", "3000")


def test_the_search_also_runs_through_a_redis_client(url):
    output = run("tree_search.py", "--store", "valkey", "--url", url, "--simulations", "20")
    assert "a second with valkey" in output


def test_the_gradient_is_that_of_the_loss():
    generator = numpy.random.default_rng(0)
    weights, direction = generator.normal(0, 0.2, (2, network.LENGTH))
    states, actions, returns = generator.normal(size=(6, 4)), numpy.arange(6) % 2, numpy.arange(6)

    def outputs(weights):
        return [network.forward(it, states)[-1] for it in network.layers(weights)]

    def loss(moved):
        odds, values = outputs(moved)
        right = 1 / (1 + numpy.exp(-odds))
        entropy = -right * numpy.log(right) - (1 - right) * numpy.log(1 - right)
        surprise = -numpy.log(numpy.where(actions, right, 1 - right))
        actor = surprise * (returns - outputs(weights)[1]) - network.ENTROPY_BONUS * entropy
        return (actor + (returns - values) ** 2 / 2).mean()

    slope = (loss(weights + 1e-6 * direction) - loss(weights - 1e-6 * direction)) / 2e-6
    gradient = network.gradient(weights, states, actions, returns)
    assert gradient @ direction == pytest.approx(slope, rel=1e-4)


def test_the_trainer_learns():
    steps = re.search(r"Learnt: (\d+) steps", run("actor_critic.py", "--goal", "150"))
    assert int(steps[1]) >= 150
