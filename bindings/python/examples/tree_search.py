"""Monte Carlo tree search for tic-tac-toe, by several processes that share one tree.

    python tree_search.py [--store hither|valkey] [--workers N] [--simulations N]

It plays a game against itself, which should be a draw. Each node of the tree is a hash from a move
to that move's score, so a worker reads one key for each step down, and adds to one for each step up.
"""

import argparse
import math
import multiprocessing
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import hither

#: The squares that have been taken, from 0 to 8, in turn. X goes first.
Moves = bytes
#: The key of a node, a move from it, and what to add to that move's score.
Update = tuple[bytes, bytes, int]

LINES = [0o700, 0o070, 0o007, 0o444, 0o222, 0o111, 0o421, 0o124]
IS_WIN = [any(squares & line == line for line in LINES) for squares in range(512)]
#: A score is one number, so that one increment keeps it consistent: visits times this, plus points.
VISIT = 1 << 32
WIN, DRAW, LOSS = 2, 1, 0


class Tree(Protocol):
    def scores(self, node: bytes) -> dict[bytes, bytes]: ...
    def add(self, updates: list[Update]) -> None: ...


class HitherTree:
    def __init__(self, store: hither.Store) -> None:
        self.store = store

    def scores(self, node: bytes) -> Any:
        return self.store.command("HGETALL", node)

    def add(self, updates: list[Update]) -> None:
        for update in updates:
            self.store.command("HINCRBY", *update)


class ValkeyTree:
    def __init__(self, url: str) -> None:
        import redis

        self.client = redis.Redis.from_url(url)

    def scores(self, node: bytes) -> Any:
        return self.client.hgetall(node)

    def add(self, updates: list[Update]) -> None:
        pipeline = self.client.pipeline(transaction=False)
        for update in updates:
            pipeline.hincrby(*update)
        pipeline.execute()


class Game:
    def __init__(self, moves: Moves = b"") -> None:
        self.moves, self.squares, self.free = b"", [0, 0], list(range(9))
        self.winner: int | None = None
        for move in moves:
            self.play(move)

    def play(self, move: int) -> None:
        player = len(self.moves) % 2
        self.moves += bytes([move])
        self.free.remove(move)
        self.squares[player] |= 1 << move
        if IS_WIN[self.squares[player]]:
            self.winner, self.free = player, []


def most_promising(scores: dict[bytes, bytes]) -> int:
    """The move with the highest upper confidence bound."""
    counts = [(move[0], *divmod(int(score), VISIT)) for move, score in scores.items()]
    doubt = 2 * math.log(sum(visits for _, visits, _ in counts))
    return max((points / WIN / n + math.sqrt(doubt / n), move) for move, n, points in counts)[1]


def simulate(tree: Tree, name: bytes, root: Moves) -> None:
    """Goes down to a move that nobody has tried, plays on at random, and records who won."""
    game = Game(root)
    while game.free:
        scores = tree.scores(name + game.moves)
        if len(scores) < len(game.free):
            game.play(random.choice([it for it in game.free if bytes([it]) not in scores]))
            break
        game.play(most_promising(scores))
    path = game.moves
    while game.free:
        game.play(random.choice(game.free))
    points = [DRAW, DRAW] if game.winner is None else [LOSS, LOSS]
    if game.winner is not None:
        points[game.winner] = WIN
    steps = range(len(root), len(path))
    tree.add([(name + path[:at], path[at : at + 1], VISIT + points[at % 2]) for at in steps])


def work(tree: Tree, name: bytes, root: Moves, simulations: int) -> None:
    for _ in range(simulations):
        simulate(tree, name, root)


def search(tree: Tree, name: bytes, root: Moves, simulations: int, workers: int) -> dict[int, int]:
    """How often each move from `root` was visited, in the tree whose keys start with `name`."""
    context = multiprocessing.get_context("fork")
    shares = [len(range(index, simulations, workers)) for index in range(workers)]
    processes = [context.Process(target=work, args=[tree, name, root, it]) for it in shares]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    if any(process.exitcode for process in processes):
        raise RuntimeError("a worker failed")
    return {move[0]: int(score) // VISIT for move, score in tree.scores(name + root).items()}


def new_name() -> bytes:
    return b"tree:%08x:" % random.getrandbits(32)


@contextmanager
def open_tree(store: str, url: str) -> Iterator[Tree]:
    if store == "hither":
        with hither.start(memory="1GiB") as handle:
            yield HitherTree(handle)
        return
    tree = ValkeyTree(url)
    with tree.client:
        yield tree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--store", choices=["hither", "valkey"], default="hither")
    parser.add_argument("--url", default="redis://127.0.0.1", help="of a Valkey that may be filled")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--simulations", type=int, default=5000, help="for each move")
    options = parser.parse_args()
    if min(options.workers, options.simulations) < 1:
        parser.error("--workers and --simulations must be at least 1")

    with open_tree(options.store, options.url) as tree:
        game, name, started = Game(), new_name(), time.perf_counter()
        while game.free:
            visits = search(tree, name, game.moves, options.simulations, options.workers)
            move = max(visits, key=visits.__getitem__)
            print(f"{'XO'[len(game.moves) % 2]} takes row {move // 3 + 1}, column {move % 3 + 1}")
            game.play(move)
        rate = options.simulations * len(game.moves) / (time.perf_counter() - started)
    print("A draw." if game.winner is None else f"{'XO'[game.winner]} wins.")
    print(f"{rate:,.0f} simulations a second with {options.store}.")


if __name__ == "__main__":
    main()
