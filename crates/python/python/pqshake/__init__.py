"""Tells what post-quantum TLS 1.3 costs: handshake latency, bytes and CPU.

    results = pqshake.run(groups=["x25519", "mlkem768"], rtt="50ms", samples=100)
    results.summary[["group", "total_ms_p50"]]

Each function is the command of that name, and its keywords are the command's flags, with _ for -.
"""

from ._commands import advise, analyze, compare, open, probe, profile, run, speed, study
from ._errors import Error, InputError, Interrupted, MissedError, ResultsWarning
from ._figure import Figure
from ._native import VERSION as __version__
from ._results import Advice, Results

__all__ = [
    "Advice",
    "Error",
    "Figure",
    "InputError",
    "Interrupted",
    "MissedError",
    "Results",
    "ResultsWarning",
    "__version__",
    "advise",
    "analyze",
    "compare",
    "open",
    "probe",
    "profile",
    "run",
    "speed",
    "study",
]
