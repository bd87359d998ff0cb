"""`tao` against the same data model in SQLite, where TAO's own schema is two tables."""

import json
import random
import sqlite3
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

INVERSES = {"likes": "liked_by", "liked_by": "likes", "friend": "friend", "saw": None}


class Reference:
    def __init__(self):
        self.sql = sqlite3.connect(":memory:").execute
        self.sql("CREATE TABLE objects (id INTEGER PRIMARY KEY AUTOINCREMENT, type, data)")
        self.sql("CREATE TABLE assocs (id1, type, id2, time, data, PRIMARY KEY (id1, type, id2))")

    def obj_add(self, kind, *fields):
        return self.sql("INSERT INTO objects VALUES (NULL, ?, ?)", (kind, data(fields))).lastrowid

    def obj_get(self, id):
        row = self.sql("SELECT type, data FROM objects WHERE id = ?", (id,)).fetchone()
        return row and [row[0].encode(), reply(row[1])]

    def obj_update(self, id, *fields):
        update = "UPDATE objects SET data = json_patch(data, ?) WHERE id = ?"
        return self.sql(update, (data(fields), id)).rowcount

    def obj_unset(self, id, *names):
        return self.obj_update(id, *(word for name in names for word in (name, None)))

    def obj_delete(self, id):
        return self.sql("DELETE FROM objects WHERE id = ?", (id,)).rowcount

    def assoc_add(self, id1, kind, id2, when, *fields):
        is_new = not self.assoc_get(id1, kind, id2)
        for edge in both_ways(id1, kind, id2):
            self.sql("REPLACE INTO assocs VALUES (?, ?, ?, ?, ?)", (*edge, when, data(fields)))
        return int(is_new)

    def assoc_delete(self, *edge):
        delete = "DELETE FROM assocs WHERE (id1, type, id2) = (?, ?, ?)"
        return max(self.sql(delete, way).rowcount for way in both_ways(*edge))

    def assoc_change_type(self, id1, kind, id2, new_kind):
        for _, when, fields in self.assoc_get(id1, kind, id2):
            self.assoc_delete(id1, kind, id2)
            words = (word.decode() for pair in fields.items() for word in pair)
            self.assoc_add(id1, new_kind, id2, when, *words)
            return 1
        return 0

    def assoc_count(self, id1, kind):
        return len(self.assoc_range(id1, kind, 0, -1))

    def assoc_range(self, id1, kind, position, limit):
        return self.select(id1, kind, "TRUE", limit, position)

    def assoc_time_range(self, id1, kind, high, low, limit):
        return self.select(id1, kind, f"time BETWEEN {low} AND {high}", limit)

    def assoc_get(self, id1, kind, *ids):
        conditions = []
        while ids and ids[0] in ("HIGH", "LOW"):
            conditions.append(f"time {'<=' if ids[0] == 'HIGH' else '>='} {ids[1]}")
            ids = ids[2:]
        conditions.append(f"id2 IN ({','.join(map(str, ids))})")
        return self.select(id1, kind, " AND ".join(conditions))

    def select(self, id1, kind, condition, limit=-1, position=0):
        rows = self.sql(
            f"SELECT id2, time, data FROM assocs WHERE id1 = ? AND type = ? AND {condition} "
            "ORDER BY time DESC, id2 DESC LIMIT ? OFFSET ?",
            (id1, kind, limit, position),
        )
        return [[id2, when, reply(fields)] for id2, when, fields in rows]


def both_ways(id1, kind, id2):
    return [(id1, kind, id2)] + ([(id2, INVERSES[kind], id1)] if INVERSES[kind] else [])


def data(fields):
    return json.dumps(dict(zip(fields[::2], fields[1::2], strict=True)))


def reply(data):
    return {name.encode(): value.encode() for name, value in json.loads(data).items()}


@pytest.fixture
def tao(client):
    def call(function, *arguments):
        return client.fcall(f"tao_{function}", 0, *arguments)

    for definition in [("likes", "liked_by"), ("friend", "friend"), ("saw",)]:
        assert call("assoc_define", *definition) == 1
    return call


def any_call(chance, ids):
    pick, kinds, names = chance.choice, list(INVERSES), ["", "a", "b", "né"]
    fields = [pick(words) for _ in range(pick([0, 1, 3])) for words in (names, ["", "x", "y" * 99])]
    head, other, when, high, low = (pick(ids[:2]), pick(kinds)), pick(ids), *times(chance)
    bounds = pick([(), ("HIGH", high), ("LOW", low), ("LOW", low, "HIGH", high)])
    return pick(
        [
            *[("assoc_add", *head, other, when, *fields)] * 6,
            ("assoc_delete", *head, other),
            ("assoc_change_type", *head, other, pick(kinds)),
            ("assoc_count", pick(ids), pick(kinds)),
            ("assoc_range", *head, pick([0, 0, 1, 7, 2**63 - 1]), pick([0, 1, 10])),
            ("assoc_range", pick(ids), pick(kinds), 0, 20),
            ("assoc_time_range", *head, high, low, pick([0, 3, 20])),
            ("assoc_get", *head, *bounds, *chance.choices(ids, k=pick([0, 1, 40]))),
            ("obj_add", pick(["user", "post"]), *fields),
            ("obj_get", other),
            ("obj_update", other, *fields),
            ("obj_unset", other, *chance.sample(names, 2)),
            pick([("obj_delete", other), *[("obj_get", other)] * 20]),
        ]
    )


def times(chance):
    return chance.choices([0, 1, 2, 9, 10, 11, 2**53 - 1, 2**53], k=3)


# The first keeps meeting self-loops and overwrites. In the second, lists become sorted sets.
@pytest.mark.parametrize(("count", "calls"), [(3, 2000), (500, 6000)])
def test_every_call_agrees_with_sqlite(client, tao, count, calls):
    chance, reference = random.Random(count), Reference()
    ids = [*range(count), 2**63 - 1]
    script = [any_call(chance, ids) for _ in range(calls)]
    script += [("assoc_range", id, kind, 0, 6000) for id in ids for kind in INVERSES]
    batch = client.pipeline(transaction=False)
    for function, *arguments in script:
        batch.fcall(f"tao_{function}", 0, *arguments)
    for (function, *arguments), answer in zip(script, batch.execute(), strict=True):
        assert answer == getattr(reference, function)(*arguments), (function, arguments)
    assert (tao("assoc_count", 0, "friend") > 128) == (count > 128)


def test_a_long_list_is_read_from_any_position(client, tao):
    batch = client.pipeline(transaction=False)
    for follower in range(10_000):
        batch.fcall("tao_assoc_add", 0, follower, "likes", 1, follower * 2)
    assert set(batch.execute()) == {1}
    assert tao("assoc_count", 1, "liked_by") == 10_000
    newest = tao("assoc_range", 1, "liked_by", 3_000, 6_000)
    assert newest == [[id, id * 2, {}] for id in range(6_999, 999, -1)]
    assert tao("assoc_time_range", 1, "liked_by", 101, 97, 9) == [[50, 100, {}], [49, 98, {}]]


def test_a_list_keeps_its_order_as_it_becomes_long_and_leaves_no_key_when_empty(client, tao):
    reference, ids = Reference(), random.Random(1).sample(range(1000), 131)
    writes = [("assoc_add", 1, "saw", id, when) for id in ids for when in (9, id % 5)]
    for function, *arguments in writes + [("assoc_delete", 1, "saw", id) for id in ids]:
        assert tao(function, *arguments) == getattr(reference, function)(*arguments)
        assert tao("assoc_range", 1, "saw", 0, 200) == reference.assoc_range(1, "saw", 0, 200)
        if reference.assoc_count(1, "saw") == 129:
            assert (client.get("tao:list:1:saw"), client.zcard("tao:long-list:1:saw")) == (b"", 129)
    assert client.keys("*:1:saw*") == []


def test_concurrent_objects_get_different_ids_and_none_comes_twice(tao):
    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(lambda _: tao("obj_add", "user"), range(400)))
    assert sorted(ids) == list(range(1, 401))
    assert (tao("obj_delete", 400), tao("obj_add", "user")) == (1, 401)


def test_the_keys_are_as_documented(client, tao):
    def strings(*words):
        return b"".join(struct.pack("<I", len(word)) + word for word in words)

    assert tao("obj_add", "user", "name", b"\xff\0", "age", 36) == 1
    tao("assoc_add", 1, "likes", 258, 7, "how", "much")
    assert client.get("tao:object:1") == strings(b"user", b"age", b"36", b"name", b"\xff\0")
    assert client.get("tao:edge:258:liked_by:1") == struct.pack("<Q", 7) + strings(b"how", b"much")
    assert client.get("tao:list:1:likes") == struct.pack(">QQ", 7, 258)
    assert client.mget("tao:last-id", "tao:type:liked_by", "tao:type:saw") == [b"1", b"likes", b""]
    assert tao("assoc_delete", 258, "liked_by", 1) == 1
    assert client.keys("tao:edge:*") + client.keys("tao:list:*") == []


def test_now_is_the_clock_in_milliseconds(tao):
    tao("assoc_add", 1, "saw", 2, "NOW")
    [[_, when, _]] = tao("assoc_time_range", 1, "saw", "max", 0, 1)
    assert abs(when / 1000 - time.time()) < 600


def test_the_longest_names_and_fields_fit(tao):
    kind, id = "k" * 64, 2**63 - 1
    assert tao("assoc_define", kind) == 1
    assert tao("assoc_add", id, kind, id, 2**53, "", "v" * (65536 - 8)) == 1
    assert tao("assoc_get", id, kind, id) == [[id, 2**53, {b"": b"v" * (65536 - 8)}]]
    assert tao("assoc_range", id, kind, 2**64 - 1, 1) == []


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("argument 1: an id is", ["obj_get", -1]),
        ("argument 1: an id is", ["obj_get", 2**63]),
        ("argument 3: an id is", ["assoc_add", 1, "likes", "two", 0]),
        ("missing argument 1", ["obj_get"]),
        ("unexpected argument 2", ["obj_get", 1, 2]),
        ("a type is", ["obj_add", ""]),
        ("a type is", ["assoc_count", 1, "a:b"]),
        ("a type is", ["assoc_define", "k" * 65]),
        ("the last field has no value", ["obj_add", "user", "name"]),
        ("the most is 1048576", ["obj_update", 1, "more", "v" * (2**20 - 20)]),
        ("the most is 65536", ["assoc_add", 1, "likes", 2, 0, "", "v" * (65536 - 7)]),
        ("a time is", ["assoc_add", 1, "likes", 2, 2**53 + 1]),
        ("a time is", ["assoc_time_range", 1, "likes", 1.5, 0, 1]),
        ("a limit is", ["assoc_range", 1, "likes", 0, 6001]),
        ("at most 6000 ids", ["assoc_get", 1, "likes", *range(6001)]),
        ("an id is", ["assoc_get", 1, "likes", "HIGH"]),
        ("no type `loves`", ["assoc_add", 1, "loves", 2, 0]),
        ("no type `loves`", ["assoc_change_type", 1, "likes", 2, "loves"]),
        ("with the inverse `liked_by`", ["assoc_define", "likes"]),
        ("`saw` is defined, with no inverse", ["assoc_define", "seen_by", "saw"]),
    ],
)
def test_bad_input_is_named_and_changes_nothing(tao, refused, text, call):
    tao("obj_add", "user", "name", "Ada")
    tao("assoc_add", 1, "likes", 2, 5)
    refused(text, f"tao_{call[0]}", 0, *call[1:])


def test_keys_that_others_have_changed_give_errors(client, tao, refused):
    assert tao("assoc_define", "liked_by", "likes") == 0
    tao("obj_add", "user", "name", "Ada")
    tao("assoc_add", 1, "likes", 2, 5)
    client.delete("tao:last-id", "tao:edge:1:likes:2")
    refused("object 1 exists", "tao_obj_add", 0, "user")
    refused("deleted or evicted", "tao_assoc_range", 0, 1, "likes", 0, 1)
    assert tao("assoc_delete", 1, "likes", 2) == 1
    assert tao("assoc_range", 1, "likes", 0, 1) == []

    client.set("tao:last-id", 2**63 - 1)
    refused("every id has been given out", "tao_obj_add", 0, "user")
    client.set("tao:object:1", client.get("tao:object:1")[:-1])
    refused("not in this library's format", "tao_obj_get", 0, 1)
    client.set("tao:list:2:liked_by", "15 bytes of it.")
    refused("not in this library's format", "tao_assoc_add", 0, 1, "likes", 2, 5)
    client.delete("tao:list:2:liked_by")
    client.sadd("tao:list:2:liked_by", "a set")
    refused("WRONGTYPE", "tao_assoc_add", 0, 1, "likes", 2, 5)
