"""Maturin's build backend, which first installs what is missing, as every `make` target does."""

import os
import subprocess

import maturin
from maturin import (  # noqa: F401
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def _set_up():
    if subprocess.run(["bash", "scripts/setup", "rust", "wasm"], check=False).returncode != 0:
        raise SystemExit("Hither cannot be built until the tool named above is installed.")


def build_wheel(*arguments, **options):
    _set_up()
    return maturin.build_wheel(*arguments, **options)


def build_editable(*arguments, **options):
    _set_up()
    return maturin.build_editable(*arguments, **options)
