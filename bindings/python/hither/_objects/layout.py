"""What both forms of an object share."""

#: Followed by one letter, for the form.
MAGIC = b"\x89HITHER"
_ALIGNMENT_BYTES = 64


def aligned(offset: int) -> int:
    return offset + -offset % _ALIGNMENT_BYTES


def padding(offset: int) -> bytes:
    return bytes(-offset % _ALIGNMENT_BYTES)


class Gathered(bytearray):
    """Stands, inside a `PickleBuffer`, for pieces that are stored end to end as one buffer."""

    pieces: list[memoryview]
