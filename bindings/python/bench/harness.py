"""What `hither-bench` tells these scripts, and how they answer."""

import argparse

_parser = argparse.ArgumentParser()
_parser.add_argument("--seconds", type=float, required=True, help="of one measurement")
_parser.add_argument("--rounds", type=int, required=True)
_parser.add_argument("--object-bytes", type=int, required=True)
_parser.add_argument("--valkey", default="", help="a URL")
_parser.add_argument("--workers", type=int, nargs="+", default=[])
_parser.add_argument("--batches", type=int, nargs="+", default=[])
options = _parser.parse_args()


def report(name: str, figure: float) -> None:
    """One round's figure."""
    print(f"{name}\t{figure}", flush=True)
