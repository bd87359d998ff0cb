"""Simulations a second in the tree search, each round from an empty board and an empty tree."""

import time

from harness import options, report
from tree_search import new_name, open_tree, search

#: Both stores do the same work, since a simulation gets longer as the tree grows.
SIMULATIONS = max(int(25_000 * options.seconds), 10)


def main() -> None:
    with open_tree("hither", "") as ours, open_tree("valkey", options.valkey) as theirs:
        for _ in range(options.rounds):
            for workers in options.workers:
                for store, tree in [("hither", ours), ("valkey", theirs)]:
                    started = time.perf_counter()
                    visits = search(tree, new_name(), b"", SIMULATIONS, workers)
                    seconds = time.perf_counter() - started
                    if sum(visits.values()) != SIMULATIONS:
                        raise SystemExit(f"{store} lost visits")
                    report(f"{workers} {store}", SIMULATIONS / seconds)


if __name__ == "__main__":
    main()
