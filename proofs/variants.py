"""Faults that the models must reject. Each is an edit, so it cannot drift from its model."""

from typing import NamedTuple

DEADLOCK = "invalid end state"


class Variant(NamedTuple):
    fault: str
    old: str
    new: str
    # Text of the Dafny line that must fail, or the property that Spin must find violated.
    reason: str
    # The Dafny method that was edited. Every other is verified against its unchanged contract.
    method: str = ""


def swapped(first: str, between: str, second: str) -> tuple[str, str]:
    return first + between + second, second + between + first


LOG_VALUE = "Store(memory.(undo := memory.undo[index := memory.undo[index].(before := before)]));"
COUNT_ENTRY = (
    "undoEntries := undoEntries + 1;\n    Store(memory.(undoCount := undoEntries));"
)
CHANGE_WORD = "Store(memory.(words := memory.words[offset := value]));"
FINISH = "Store(memory.(undoCount := 0, redoCount := redoEntries));"
CLEAR = "Store(memory.(undoCount := 0, redoCount := 0));"

UNDO_LOG = [
    Variant(
        "changing a word before its entry counts",
        *swapped(COUNT_ENTRY, "\n    ", CHANGE_WORD),
        "A set can always be undone.",
        "SetWord",
    ),
    Variant(
        "counting an entry before it is whole",
        *swapped(LOG_VALUE, "\n    ", COUNT_ENTRY),
        "A set can always be undone.",
        "SetWord",
    ),
    Variant(
        "undoing the oldest entry first",
        "var index := left;",
        "var index := |log| - 1 - left;",
        "The oldest entry has the last word.",
        "ReplayUndo",
    ),
    Variant(
        "publishing before the step has finished",
        "redoEntries := redoEntries + 1;",
        "redoEntries := redoEntries + 1; Store(memory.(words := memory.words[it.start := it.value]));",
        "Readers see nothing yet.",
        "PublishWords",
    ),
    Variant(
        "finishing with two stores",
        FINISH + "\n    finished := !dead;",
        "Store(memory.(undoCount := 0)); finished := !dead; Store(memory.(redoCount := redoEntries));",
        "A finished step is whole.",
        "Finish",
    ),
    Variant(
        "clearing the log before the publications are made",
        *swapped("ReplayRedo();", "\n    ", CLEAR),
        "A repair can always be repeated.",
        "ReplayLog",
    ),
]

NOTE = "d_step { item[tail] = record_of(owner, key); tail++; unfinished = NONE }"
PIN = "d_step { pin_owner = READER; pin_record = view }"
LEAVE = "d_step { slot_owner = NONE; slot_version = 0 }"

READS_FREED = "reads_no_freed_record"
VIEWS_FREED = "pin_keeps_alive"
READS_WRONG_VALUE = "reads_its_snapshot"
LEAKS = "leaks_nothing"

RECOVERY = [
    Variant(
        "no second read of the clock",
        "snapshot = clock; /* The second read. */",
        "",
        READS_FREED,
    ),
    Variant(
        "freeing an abandoned record at once",
        "undone[cursor] = true; cursor++",
        "undone[cursor] = true; status[item[cursor]] = FREE; head = cursor + 1; cursor++",
        READS_FREED,
    ),
    Variant(
        "reading the pins before the horizon",
        *swapped("read_horizon();", " ", "read_pins();"),
        VIEWS_FREED,
    ),
    Variant(
        "leaving the snapshot before pinning",
        *swapped(PIN, "\n    ", LEAVE),
        VIEWS_FREED,
    ),
    Variant(
        "linking a record before its step has finished",
        *swapped(NOTE, "\n  ", "newest[key] = record_of(owner, key);"),
        READS_FREED,
    ),
    Variant(
        "recovery that does not abandon",
        "repair_step();\n     abandon();",
        "repair_step(); commit(history[clock]);",
        READS_WRONG_VALUE,
    ),
    Variant(
        "recovery that goes back past the commit point",
        "cursor < tail && version[item[cursor]] > clock;",
        "cursor < tail;",
        READS_WRONG_VALUE,
    ),
    Variant("recovery that does not repair the step", "repair_step();\n", "\n", LEAKS),
    Variant(
        "recovery that keeps the lock",
        "abandon();\n     lock = NONE",
        "abandon()",
        DEADLOCK,
    ),
    Variant(
        "recovery that leaves the snapshot",
        "(slot_owner == owner -> NONE : slot_owner)",
        "slot_owner",
        LEAKS,
    ),
    Variant("recovery that leaves the pin", "pin_owner == owner ->", "false ->", LEAKS),
]
