"""Where the wheel has put the files that other programs need."""

import functools
import os

PROVIDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libpqshake_provider.so")


@functools.cache
def command() -> str | None:
    """The pqshake command of this very installation, which Slurm's tasks run."""
    from importlib import metadata

    try:
        files = metadata.files("pqshake") or []
    except metadata.PackageNotFoundError:
        return None
    paths = (os.path.realpath(file.locate()) for file in files if file.name == "pqshake")
    return next((path for path in paths if os.path.isfile(path)), None)
