"""These test the installed wheel. `make test-wheel` runs them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[3]
COMMAND = str(Path(sys.executable).with_name("pqshake"))
FEW = {"samples": 20, "recordings": 2}
NO_CPU = {"client_cpu_scale": 0, "server_cpu_scale": 0}


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error")
    config.addinivalue_line("filterwarnings", "ignore::pqshake.ResultsWarning")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    """The address of `pqshake serve`, with an ML-DSA certificate."""
    words = [COMMAND, "serve", "--listen", "127.0.0.1:0", "--sigs", "mldsa44"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as it:
        try:
            yield next(line for line in it.stderr if line.startswith("Listening")).split()[2]
        finally:
            it.terminate()


def command(*words, check=True):
    return subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, check=check)


def require(is_there, what):
    if not is_there:
        (pytest.fail if "PQSHAKE_SKIP_NOTHING" in os.environ else pytest.skip)(f"needs {what}")


def require_kernel():
    require("kernel,ok," in command("doctor", "--format", "csv").stdout, "the kernel engine")
