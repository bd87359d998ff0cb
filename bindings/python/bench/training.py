"""Samples a second that the actor-critic trainer takes in."""

import time
from collections.abc import Callable
from contextlib import closing
from itertools import islice

from actor_critic import train
from exchanges import Exchange, open_store
from harness import options, report

WARM_UP_UPDATES = 30


def samples_per_second(join: Callable[[], Exchange], workers: int, batch: int) -> float:
    with closing(train(join, workers, batch)) as updates:
        list(islice(updates, WARM_UP_UPDATES))
        started, samples = time.perf_counter(), 0
        while (seconds := time.perf_counter() - started) < options.seconds:
            next(updates)
            samples += batch
    return samples / seconds


def main() -> None:
    [workers] = options.workers
    with open_store("hither") as ours, open_store("plasma") as theirs:
        for _ in range(options.rounds):
            for batch in options.batches:
                for store, join in [("hither", ours), ("plasma", theirs)]:
                    report(f"{batch} {store}", samples_per_second(join, workers, batch))


if __name__ == "__main__":
    main()
