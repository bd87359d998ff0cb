"""`auth` against the `bcrypt` package in both directions, and against the system's libxcrypt.

That package is built on the same crate as the library, whereas libxcrypt shares no code with it.
"""

import ctypes
import random

import bcrypt
import pytest

PASSWORDS = [
    b"a",
    "pässwörd £".encode(),
    b"\xff\xff\xa3",
    *(bytes(random.Random(n).choices(range(1, 256), k=n)) for n in (55, 56, 70, 71, 72)),
]


@pytest.fixture
def auth(client):
    client.set("auth-cost", 4)
    return lambda function, *passwords: client.fcall(f"auth_{function}", 1, "auth:ada", *passwords)


def system_crypt(password, setting):
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return crypt(password, setting)


def near_misses(password):
    last = password[:-1] + bytes([password[-1] % 255 + 1]) if password else b"x"
    return {last, password[:-1], (password + b"x")[:72]} - {password}


@pytest.mark.parametrize("password", PASSWORDS, ids=len)
def test_its_hashes_are_the_references(client, auth, password):
    assert auth("register", password) == 1
    stored = client.get("auth:ada")
    assert stored.startswith(b"$2b$04$")
    assert bcrypt.hashpw(password, stored[:29]) == system_crypt(password, stored[:29]) == stored


@pytest.mark.parametrize("password", [b"", *PASSWORDS], ids=len)
@pytest.mark.parametrize(("version", "cost"), [(b"2a", 4), (b"2b", 5), (b"2y", 4)])
def test_it_checks_the_references_hashes(client, auth, password, version, cost):
    stored = bcrypt.hashpw(password, b"$" + version + bcrypt.gensalt(cost)[3:])
    client.set("auth:ada", stored)
    for offered in [password, *near_misses(password)]:
        assert auth("verify", offered) == bcrypt.checkpw(offered, stored) == (offered == password)


def test_an_account_changes_only_with_its_password(client, auth):
    assert [auth("verify", "one"), auth("change", "one", "two"), auth("remove", "one")] == [0, 0, 0]
    assert auth("register", "one") == 1
    stored = client.get("auth:ada")
    assert [auth("register", "two"), auth("change", "two", "two"), auth("remove", "two")] == [0] * 3
    assert client.get("auth:ada") == stored

    client.expire("auth:ada", 10_000)
    client.delete("auth-cost")
    assert [auth("change", "one", "two"), auth("verify", "one"), auth("verify", "two")] == [1, 0, 1]
    assert client.get("auth:ada").startswith(b"$2b$10$")
    assert client.ttl("auth:ada") > 0
    assert (auth("remove", "two"), client.keys()) == (1, [])


def test_no_two_accounts_share_a_salt(client, auth):
    keys = [f"auth:{number}" for number in range(50)]
    assert {client.fcall("auth_register", 1, key, "same") for key in keys} == {1}
    assert len({stored[:29] for stored in client.mget(keys)}) == 50


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("must start with `auth:`", ["auth_register", 1, "auth-cost", "x"]),
        ("must not be empty", ["auth_register", 1, "auth:new", ""]),
        ("must not be empty", ["auth_change", 1, "auth:ada", "one", ""]),
        ("at most 72 bytes", ["auth_register", 1, "auth:new", "x" * 73]),
        ("at most 72 bytes", ["auth_verify", 1, "auth:ada", "x" * 73]),
        ("no zero byte", ["auth_verify", 1, "auth:ada", "one\0one"]),
        ("missing argument 1", ["auth_verify", 1, "auth:ada"]),
        ("missing key 1", ["auth_verify", 0, "auth:ada", "one"]),
    ],
)
def test_bad_input_is_named_and_changes_nothing(auth, refused, text, call):
    auth("register", "one")
    refused(text, *call)


def test_a_damaged_hash_or_cost_lets_nobody_in(client, auth, refused):
    good = bcrypt.hashpw(b"one", bcrypt.gensalt(4))
    heads = [b"$2x$04$", b"$2b$03$", b"$2b$32$", b"$2b$-4$", b"$2b$4$"]
    ends = [b"", b"one", good[:29], good[:-1], good + b".", good + b"\n", good[:-1] + b"!"]
    for stored in [*(head + good[7:] for head in heads), *ends]:
        client.set("auth:ada", stored)
        refused("not a bcrypt hash", "auth_verify", 1, "auth:ada", "one")
    client.set("auth:ada", b"$2b$31$" + good[7:])
    refused("CPU time limit", "auth_verify", 1, "auth:ada", "one")
    for cost in [3, 32, "ten", ""]:
        client.set("auth-cost", cost)
        refused("from 4 to 31", "auth_register", 1, "auth:new", "one")
