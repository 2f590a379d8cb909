"""What the binary can take for granted, and a module inside Python cannot."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pqshake
import pytest
from conftest import CHECKOUT, COMMAND, FEW, command, require, require_kernel

PEERS = Path(os.environ.get("PQSHAKE_PEERS", CHECKOUT / "target/peers"))


def python(code):
    return [sys.executable, "-W", "ignore", "-c", textwrap.dedent(code)]


def output_of(words):
    done = subprocess.run(words, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_for(is_done):
    deadline = time.monotonic() + 600
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def interrupt(words, is_ready):
    """Sends SIGINT to the whole group, as a terminal and Jupyter do."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, start_new_session=True, **pipes) as process:
        try:
            wait_for(lambda: is_ready(process.pid) or process.poll() is not None)
            os.killpg(process.pid, signal.SIGINT)
            return *process.communicate(timeout=600), process.returncode
        finally:
            process.kill()


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    try:
        return [child for path in lists for child in path.read_text().split()]
    except OSError:
        return []


def has_a_cell(_pid):
    return any(Path("r/cells").glob("*.json"))


def test_ctrl_c_leaves_a_run_that_resumes():
    code = """
        import pqshake
        try:
            rtts = [f"{ms}ms" for ms in range(1, 301)]
            pqshake.run(groups="x25519", rtt=rtts, loss="5%", samples=6000, recordings=2, out="r")
        except KeyboardInterrupt as stop:
            print(len(stop.results.summary), stop)
    """
    stdout, stderr, status = interrupt(python(code), has_a_cell)
    assert status == 0 and "--resume --out r" in stdout, stderr
    assert 0 < int(stdout.split()[0]) < 300
    assert len(pqshake.run(resume=True, out="r").summary) == 300


def test_ctrl_c_stops_the_command():
    rtts = ",".join(f"{ms}ms" for ms in range(1, 1001))
    words = [COMMAND, "run", "--groups=x25519", f"--rtt={rtts}", "--loss=5%", "--out=r"]
    _, stderr, status = interrupt(words, has_a_cell)
    assert status == 130 and "--resume" in stderr and "Traceback" not in stderr


def test_ctrl_c_leaves_no_process_of_a_live_run(monkeypatch):
    require_kernel()
    require((PEERS / "nginx/sbin/nginx").exists(), "nginx")
    monkeypatch.setenv("PQSHAKE_NGINX", str(PEERS / "nginx/sbin/nginx"))
    # nginx has BIKE only from the wheel's provider module.
    code = """
        import os, pqshake
        plan = dict(engine="kernel", server="nginx", groups="bikel1", recordings=2)
        print(pqshake.run(samples=2, **plan).summary.failures[0], flush=True)
        open("live", "w").close()
        try:
            pqshake.run(rtt="100ms", duration="600s", **plan)
        except pqshake.Interrupted as stop:
            print(stop)
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print("no child")
    """
    servers = []

    def has_a_server(pid):
        if Path("live").exists():
            servers.extend(server for child in children(pid) for server in children(child))
        return servers

    stdout, stderr, _ = interrupt(python(code), has_a_server)
    failures, message, left = stdout.splitlines()
    assert (failures, left) == ("0", "no child") and "0 of 1 cells are saved" in message, stderr
    assert servers and not any(Path(f"/proc/{server}").exists() for server in servers)


def test_other_threads_run_meanwhile():
    """The capture arrives only if the main thread can write it while `analyze` waits."""
    code = f"""
        import concurrent.futures, os, pathlib, pqshake
        os.mkfifo("pipe")
        with concurrent.futures.ThreadPoolExecutor() as pool:
            future = pool.submit(pqshake.analyze, "pipe")
            with open("pipe", "wb") as pipe:
                pipe.write(pathlib.Path({str(CHECKOUT)!r}, "tests/cases/plain.pcap").read_bytes())
        print(len(future.result().connections))
    """
    assert output_of(python(code)) == "1\n"


def test_a_forked_worker_can_run_and_hand_back_results():
    code = """
        import multiprocessing, pqshake
        def run(rtt):
            return pqshake.run(groups="x25519", rtt=rtt, samples=20, recordings=2)
        run("1ms").samples
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print([int(each.samples.rtt_ms[0]) for each in pool.map(run, ["10ms", "20ms"])])
    """
    assert output_of(python(code)) == "[10, 20]\n"


@pytest.mark.parametrize("order", ["ssl, pqshake", "pqshake, ssl"])
def test_pythons_own_openssl_and_ours_keep_apart(order):
    code = f"""
        import ctypes, os, sys
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
        import {order}
        sys.setdlopenflags(os.RTLD_NOW)
        pqshake.run(groups="mlkem768", sigs="mldsa44", samples=2, recordings=2, out="r")
        ssl.create_default_context()
        print(ssl.OPENSSL_VERSION)
    """
    assert output_of(python(code)) == output_of(python("import ssl; print(ssl.OPENSSL_VERSION)"))
    assert list(pqshake.open("r").summary.failures) == [0]


def test_a_profile_sees_the_heap_and_each_library():
    results = pqshake.profile(
        groups="x25519", sigs="rsa:4096,sphincssha2192fsimple", chain="leaf", duration="1s"
    )
    servers = results.summary.query("side == 'server'").set_index("sig")
    assert servers.heap_peak_bytes["sphincssha2192fsimple"] > 35_664
    require(servers.libcrypto_percent.notna().all(), "perf events")
    assert servers.libcrypto_percent["rsa:4096"] > 60
    assert servers.pq_libraries_percent["sphincssha2192fsimple"] > 60


def test_slurms_tasks_run_the_wheels_command():
    with_slurm = CHECKOUT / "tests/peers/with-slurm"
    can_start = subprocess.run([with_slurm, "true"], capture_output=True, check=False)
    require(can_start.returncode == 0, "Slurm")
    code = f"""
        import pqshake
        results = pqshake.run(groups="x25519,mlkem768", on="slurm", sbatch=["--partition=other"], **{FEW})
        print(len(results.samples))
    """
    assert output_of([with_slurm, *python(code)]) == "40\n"


def test_the_command_is_installed_and_needs_no_pandas():
    assert command("--version").stdout == f"pqshake {pqshake.__version__}\n"
    assert "provider module,ok," in command("doctor", "--format", "csv").stdout
    words = [sys.executable, "-X", "importtime", "-m", "pqshake", "list", "networks"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "lte" in done.stdout and "pandas" not in done.stderr


def test_the_stubs_match_the_native_module():
    output_of([sys.executable, "-m", "mypy.stubtest", "pqshake._native"])
