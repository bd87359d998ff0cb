"""`graph` against matrix powers and Python's own lists, dictionaries and integers."""

import random
import struct

import numpy as np
import pytest

NONE = 0xFFFF_FFFF
prefixes = pytest.mark.parametrize("prefix", [b"", b"g:", b"p" * 300], ids=len)


def numbers(*values):
    return struct.pack(f"<{len(values)}I", *values)


@prefixes
def test_khop_counts_the_walks_that_matrix_powers_do(client, prefix):
    chance = np.random.default_rng(1)
    # Directed, with loops, repeated links, nodes that have no key, and one list of many batches.
    links = chance.choice(3, size=(700, 700), p=[0.99, 0.008, 0.002])
    links[0], links[1:50] = 1, 0
    for node in [0, *range(25, 700)]:
        client.set(prefix + numbers(node), numbers(*np.repeat(range(700), links[node])))
    walks, total = np.ones(700, dtype=np.int64), 0
    for hops in range(4):
        walks = links @ walks
        total = total + walks
        for node in [0, 1, 30, *range(50, 700, 50)]:
            assert client.fcall_ro("graph_khop", 1, prefix + numbers(node), hops) == total[node]


def test_khop_goes_deeper_than_a_stack(client):
    client.set(numbers(1), numbers(1))
    assert client.fcall_ro("graph_khop", 1, numbers(1), 50_000) == 50_001


@prefixes
@pytest.mark.parametrize("count", [0, 1, 4, 32, 33, 513, 2000])
def test_aggregate_is_the_sum_to_a_power(client, prefix, count):
    chance = random.Random(count)
    records = {id: chance.getrandbits(32) for id in range(50)}
    client.mset({prefix + numbers(id): numbers(it) + b"x" * id for id, it in records.items()})
    links, key = chance.choices(range(60), k=count), prefix + numbers(1000)
    client.set(key, numbers(*links))
    total = sum(records.get(link, 0) for link in links)
    assert client.fcall_ro("graph_aggregate", 1, key) == total
    for power in [0, 1, 2, 5001]:
        assert client.fcall_ro("graph_aggregate", 1, key, power) % 2**64 == pow(total, power, 2**64)
    assert client.fcall_ro("graph_aggregate", 1, prefix + numbers(1001)) == 0


def test_project_returns_one_whole_number(client):
    values = [NONE, *range(1, 100_000)]
    client.set("array", numbers(*values) + b"\1\2\3")
    assert client.fcall_ro("graph_project", 1, "array") == NONE
    for index in [0, 1, 99_999, 100_000, 100_001, 2**30 - 1, 2**30, 2**32 - 1]:
        expected = values[index] if index < len(values) else None
        assert client.fcall_ro("graph_project", 1, "array", index) == expected
    assert client.fcall_ro("graph_project", 1, "absent") is None


@prefixes
@pytest.mark.parametrize("end", [NONE, 999_999])
def test_list_get_is_indexing(client, prefix, end):
    ids = random.Random(1).sample(range(1000), 40)
    values = [numbers(link) + b"v" * id for id, link in zip(ids, [*ids[1:], end], strict=True)]
    client.mset({prefix + numbers(id): value for id, value in zip(ids, values, strict=True)})
    client.set(prefix + numbers(NONE), "no link leads here")
    for position, expected in [*enumerate([*values, None, None]), (2**32 - 1, None)]:
        assert client.fcall_ro("graph_list_get", 1, prefix + numbers(ids[0]), position) == expected


@prefixes
def test_tree_get_is_a_dictionary(client, run_page, prefix):
    store_tree = run_page("graph.md")["store_tree"]
    keys = [-(2**63), 2**63 - 1, *random.Random(1).sample(range(-100, 100), 100)]
    table = {key: b"v" * (key % 50) for key in keys}
    root = prefix + numbers(store_tree(client, prefix, sorted(table.items())))
    for key in [*keys[:2], *range(-101, 102)]:
        assert client.fcall_ro("graph_tree_get", 1, root, key) == table.get(key)
    assert client.fcall_ro("graph_tree_get", 1, b"absent", 0) is None


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("must end with an id", ["graph_khop", 1, "abc", 1]),
        ("missing key 1", ["graph_project", 0]),
        ("argument 1: value is not an integer", ["graph_khop", 1, "good", -1]),
        ("argument 1: value is not an integer", ["graph_tree_get", 1, "loop", 2**63]),
        ("not a run of 4-byte ids", ["graph_khop", 1, "tiny", 0]),
        ("not a run of 4-byte ids", ["graph_khop", 1, "good", 1]),
        ("not a run of 4-byte ids", ["graph_aggregate", 1, "tiny"]),
        ("shorter than 4 bytes", ["graph_aggregate", 1, "good"]),
        ("shorter than its link", ["graph_list_get", 1, "good", 2]),
        ("shorter than 16 bytes", ["graph_tree_get", 1, "good", 1]),
        ("out of order", ["graph_tree_get", 1, "loop", 4]),
        ("out of order", ["graph_tree_get", 1, "loop", 6]),
        ("WRONGTYPE", ["graph_khop", 1, "into", 1]),
        ("CPU time limit", ["graph_list_get", 1, "ring", 2**32 - 1]),
    ],
)
def test_bad_input_is_named(client, refused, text, call):
    loop = struct.pack("<q", 5) + b"looploop"
    client.mset({"good": "tiny", "tiny": "abc", "loop": loop, "into": "hash", "ring": "ring"})
    client.hset("hash", "a", "b")
    refused(text, *call)
