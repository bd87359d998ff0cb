"""Maturin's build backend, which first installs what is missing, as every `make` target does."""

import functools
import os
import subprocess
import sys

import maturin
from maturin import (  # noqa: F401
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def _after_setup(hook):
    """Even the metadata needs the notices, and gathering those needs Rust."""

    @functools.wraps(hook)
    def run(*arguments, **options):
        if subprocess.run(["bash", "scripts/setup", "rust", "wasm"], check=False).returncode != 0:
            raise SystemExit("Hither cannot be built until the tool named above is installed.")
        subprocess.run([sys.executable, "scripts/notices.py"], check=True)
        return hook(*arguments, **options)

    return run


build_editable = _after_setup(maturin.build_editable)
build_sdist = _after_setup(maturin.build_sdist)
build_wheel = _after_setup(maturin.build_wheel)
prepare_metadata_for_build_editable = _after_setup(maturin.prepare_metadata_for_build_editable)
prepare_metadata_for_build_wheel = _after_setup(maturin.prepare_metadata_for_build_wheel)
