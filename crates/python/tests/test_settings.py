"""Keywords are a plan's keys, and mistakes get the command's message."""

import datetime
import subprocess
from pathlib import Path

import numpy as np
import pqshake
import pytest
from conftest import CHECKOUT, FEW, NO_CPU, command


def test_python_values_are_taken():
    summary = pqshake.run(
        groups=("x25519",),
        rtt=(datetime.timedelta(milliseconds=ms) for ms in [0.5, 30]),
        initcwnd=np.array([10, 20]),
        ocsp=[False, np.True_],
        samples=1e1,
        recordings=np.int8(2),
        pcap=False,
        seed=None,
        out=Path("-r"),
    ).summary
    assert len(summary) == 8 and set(summary.samples) == {10}
    values = [set(summary[name]) for name in ["rtt_ms", "initcwnd", "ocsp"]]
    assert values == [{0.5, 30}, {10, 20}, {False, True}]
    assert not Path("-r/captures").exists() and Path("-r/summary.csv").exists()


def test_keywords_and_tables_override_a_plan_file():
    plan = "groups = 'x25519'\nsamples = 5\nnetwork = 'far'\nformat = 'latex'\ncolumns = 'median'\n"
    Path("plan.toml").write_text(
        plan + "[networks.far]\nrtt = '1s'\ndown-rate = '9mbit'\nmtu = 1400"
    )
    results = pqshake.run("plan.toml", networks={"far": {"down_rate": "1mbit"}}, **FEW)
    row = results.summary.iloc[0]
    assert (row.rtt_ms, row.down_rate_mbit, row.mtu, row.samples) == (1000, 1, 1400, 20)
    assert pqshake.run(results.folder / "plan.toml").summary.down_rate_mbit[0] == 1


def test_schemes_and_devices_are_tables():
    times = {
        "keygen": "1ms",
        "encapsulate": "2ms",
        "decapsulate": datetime.timedelta(seconds=0.004),
    }
    mykem = {"public_key": 100, "ciphertext": range(200, 500, 200), **times}
    summary = pqshake.run(
        groups="mykem",
        schemes={"mykem": mykem},
        devices={"sensor": {"scale": 2.5}},
        client_device="sensor",
        **FEW,
    ).summary
    assert list(summary.group_ciphertext_bytes) == [200, 400]
    assert (summary.client_cpu_ms >= 2.5 * 5).all() and summary.declared.notna().all()

    # The process outlives a run, and must not keep its scheme.
    sizes = [
        pqshake.run(
            groups="mykem", schemes={"mykem": {**mykem, "ciphertext": size}}, **FEW
        ).summary.server_flight_bytes[0]
        for size in [200, 5200]
    ]
    assert sizes[1] - sizes[0] == pytest.approx(5000, abs=10)


def test_a_library_of_ones_own_runs_in_the_module():
    toy = CHECKOUT / "examples/schemes/toy.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "libtoy.so", toy], check=True)
    schemes = {
        "toy": {
            "library": Path("libtoy.so"),
            "prefix": "toy_",
            "public_key": 900,
            "ciphertext": 700,
        }
    }
    assert list(pqshake.run(groups="p256_toy", schemes=schemes, **FEW).summary.failures) == [0]
    assert len(pqshake.speed(groups="toy", schemes=schemes, samples=3).summary) == 3


def test_experiments_are_a_list_of_tables():
    experiments = [{"name": "near", "rtt": "1ms"}, {"name": 'far "é"', "rtt": ["1s", "2s"]}]
    summary = pqshake.run(groups="x25519", experiment=experiments, **FEW, **NO_CPU).summary
    assert list(summary.experiment) == ["near", 'far "é"', 'far "é"']
    assert list(summary.total_ms_p50) == [2, 2000, 4000]


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        ("run", {"rtt": 50}),
        ("run", {"groups": "mlkem769"}),
        ("run", {"samples": -1}),
        ("run", {"replay": "nowhere"}),
        ("advise", {"level": 9}),
        ("probe", {"hosts": "nowhere.txt"}),
    ],
)
def test_a_mistake_has_the_commands_message(function, keywords):
    printed = command(
        function, *(f"--{key}={value}" for key, value in keywords.items()), check=False
    )
    with pytest.raises(pqshake.InputError) as caught:
        getattr(pqshake, function)(**keywords)
    assert printed.returncode == 2 and printed.stderr.splitlines()[0] == f"error: {caught.value}"
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"client_cpuscale": 2}, 'did you mean "client_cpu_scale"'),
        ({"groups": []}, "--groups: a value is missing"),
        ({"rtt": object()}, "rtt: it cannot take"),
        ({"format": "csv"}, "only the command line prints"),
        ({"network": "x", "networks": {"x": {"rtt": 5}}}, "^the keywords: rtt: "),
        ({"netwroks": {"x": {"rtt": "5ms"}}}, 'did you mean "networks"'),
    ],
)
def test_a_mistake_that_only_python_allows_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        pqshake.run(**keywords)


def test_a_cell_that_cannot_run_is_an_error_that_keeps_the_others():
    experiments = [{"name": "good"}, {"name": "bad", "server_command": "false {port}"}]
    plan = {"groups": "x25519", "experiment": experiments, **FEW}
    with pytest.raises(pqshake.Error, match="(?s)1 cell could not run.*did not start") as caught:
        pqshake.run(**plan)
    assert list(caught.value.results.summary.experiment) == ["good"]
    with pytest.warns(pqshake.ResultsWarning, match="1 cell could not run"):
        assert len(pqshake.run(check=False, **plan).summary) == 1
