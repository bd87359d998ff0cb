"""PyTorch, which has an environment of its own: `make test-torch`."""

import numpy
import pytest
import torch
from torch.utils.data import DataLoader, Dataset

import hither


def test_a_tensor_is_a_private_copy(store):
    store.put_object("key", numpy.arange(6, dtype=">f4").reshape(2, 3))
    tensor = hither.to_torch(store.get_object("key")[:, ::-1])
    tensor += 1
    assert (tensor.dtype, tensor.tolist()) == (torch.float32, [[3, 2, 1], [6, 5, 4]])
    assert store.get_object("key").sum() == 15


def test_a_tensor_can_share_the_stores_memory_and_keeps_it(store):
    store.put_object("key", numpy.ones(100_000))
    tensor = hither.to_torch(store.get_object("key"), copy=False)
    assert tensor.data_ptr() == store.get_object("key").ctypes.data
    for _ in range(100):
        store.put_object("key", numpy.zeros(100_000))
    assert tensor.sum() == 100_000


def test_a_tensor_is_an_object_for_a_trusted_handle(store, untrusted):
    store.put_object("key", {"weight": torch.eye(2)})
    assert store.get_object("key")["weight"].equal(torch.eye(2))
    with pytest.raises(hither.UntrustedObjectError, match="torch"):
        untrusted.get_object("key")


class Samples(Dataset):
    def __init__(self, store):
        self.store = store

    def __len__(self):
        return 12

    def __getitem__(self, index):
        return hither.to_torch(self.store.get_object(f"sample {index}"), copy=False)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_data_loaders_workers_read_the_store(store, method):
    for index in range(12):
        store.put_object(f"sample {index}", numpy.full(3, index))
    loader = DataLoader(Samples(store), 4, num_workers=1, multiprocessing_context=method)
    assert torch.cat(list(loader))[:, 0].tolist() == list(range(12))
