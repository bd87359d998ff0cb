from multiprocessing import Pool

import numpy

import hither


def row_sum(store: hither.Store, row: int) -> float:
    return float(store.get_object("matrix")[row].sum())  # No worker copies the matrix.


if __name__ == "__main__":
    with hither.start(memory="2GiB") as store, Pool(2) as pool:
        store.put_object("matrix", numpy.ones((4, 1_000_000)))
        print(pool.starmap(row_sum, [(store, row) for row in range(4)]))
