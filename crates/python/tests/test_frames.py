"""The frames hold what the command prints."""

import io
import shutil

import pandas as pd
import pqshake
import pytest
from conftest import CHECKOUT, FEW, NO_CPU, command

STORED = sorted(path.parent for path in (CHECKOUT / "tests/data").rglob("cells"))


def assert_same(frame, *words):
    text = command(*words, "--format", "csv").stdout
    printed = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    assert (list(frame.columns), len(frame)) == (list(printed.columns), len(printed))
    for name, values in frame.items():
        assert list(values.isna()) == list(printed[name] == ""), name
        is_number = pd.api.types.is_numeric_dtype(values) and values.dtype.kind != "b"
        for ours, theirs in set(zip(values.dropna(), printed[name][values.notna()], strict=True)):
            assert ours == float(theirs) if is_number else str(ours).lower() == theirs.lower(), name


def test_a_run_gives_typed_frames():
    results = pqshake.run(groups=["x25519", "mlkem768"], rtt="50ms", samples=100, **NO_CPU)
    summary, samples = results.summary, results.samples
    assert list(summary.group) == ["x25519", "mlkem768"]
    assert list(summary.total_ms_p50) == [100, 100]
    assert samples.groupby("group", observed=True).size().to_dict() == {
        "x25519": 100,
        "mlkem768": 100,
    }
    types = {
        name: str(summary[name].dtype)
        for name in ["cell", "rtt_ms", "nagle", "datagram", "rate_mbit"]
    }
    assert list(types.values()) == ["int64", "float64", "bool", "Int64", "float64"]
    assert not summary.nagle_stall.str.contains("client", na=False).any()
    assert list(samples.outcome.cat.categories) == ["complete"]
    assert results.folder.parent.name == "pqshake-results" and "median" in repr(results)
    assert_same(summary, "report", results.folder)
    assert_same(samples, "export", results.folder)


@pytest.mark.parametrize("folder", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_what_a_release_stored_opens_whole(folder):
    results = pqshake.open(folder)
    assert_same(getattr(results, "cells", results.summary), "report", folder)
    assert_same(results.samples, "export", folder)


def test_a_handshake_that_timed_out_has_a_row_and_no_time():
    with pytest.warns(pqshake.ResultsWarning) as caught:
        results = pqshake.run(groups="x25519", loss="100%", timeout="1s", **FEW)
    assert any("--timeout" in str(each.message) and each.filename == __file__ for each in caught)
    assert [str(each.message) for each in caught] == results.warnings
    samples = results.read_samples(["outcome", "total_ms", "group"])
    assert list(samples.columns) == ["outcome", "total_ms", "group"]
    assert list(samples.outcome) == ["timeout"] * 20 and samples.total_ms.isna().all()
    assert samples.total_ms.dtype == "float64"


def test_damage_is_a_warning_and_then_an_error():
    shutil.copytree(CHECKOUT / "tests/data/format-2-kinds/analyze", "r")
    for name in ["samples/00000.parquet", "connections.csv"]:
        with open(f"r/{name}", "ab") as file:
            file.write(b"more")
    with pytest.warns(pqshake.ResultsWarning, match="00000.parquet"):
        results = pqshake.open("r")
    for table in ["samples", "connections"]:
        with pytest.raises(pqshake.Error, match=table):
            getattr(results, table)


def test_probe_gives_verdicts_and_times(server):
    results = pqshake.probe(server, insecure=True, samples=3)
    assert list(results.hosts.verdict) == ["ready"]
    assert set(results.summary.group) == {"x25519", "X25519MLKEM768"}
    assert len(results.samples) == 6 and (results.samples.total_ms > 0).all()

    with pytest.raises(pqshake.MissedError, match="not ready for 1 of 1 host") as caught:
        pqshake.probe([server], require="ready")
    assert list(caught.value.results.hosts.verdict) == ["unverified"]


def test_analyze_gives_connections_and_their_summary(capfd):
    capture = CHECKOUT / "tests/cases/adoption.pcap"
    results = pqshake.analyze(capture)
    assert capfd.readouterr().out == ""
    assert_same(results.summary, "analyze", capture, "--summary")
    assert_same(
        results.connections.drop(columns="time"),
        "analyze",
        capture,
        "--columns",
        ",".join(results.connections.columns.drop("time")),
    )
    assert results.connections.time.dt.year.notna().all()
    assert_same(
        pqshake.analyze([capture], adoption=True).table("adoption"),
        "analyze",
        capture,
        "--adoption",
    )


def test_advise_gives_its_options_and_a_missed_budget_is_an_exception():
    question = {"sigs": "mldsa44", "rtt": "100ms", "budget": "p95<=1ms"}
    with pytest.raises(pqshake.MissedError, match="no post-quantum option meets") as caught:
        pqshake.advise(**question)
    advice = caught.value.results
    assert advice.recommended is None and not advice.summary.meets_budget.any()
    assert advice.summary.p50_ms.min() >= 200 and set(advice.samples.cell) == set(advice.cells.cell)

    stored = pqshake.open(CHECKOUT / "tests/data/format-2-verdicts/advice")
    assert "X25519MLKEM768" in stored.recommended.option and "Recommend" in repr(stored)


def test_analyses_comparisons_and_forecasts_are_frames():
    plan = {"groups": "x25519,mlkem768", **FEW, **NO_CPU}
    near, far = (pqshake.run(rtt=rtt, **plan) for rtt in ["10ms", "20ms"])
    assert_same(near.section("ranking"), "report", near.folder, "--section", "ranking")
    assert list(pqshake.compare(near, far.folder, ignore="rtt").change_ms) == [20, 20]
    forecast = pqshake.run(dry_run=True, out="never", **plan)
    assert list(forecast.samples.dropna()) == [40]
    assert len(pqshake.speed(groups="mlkem768", samples=5).samples) == 15
