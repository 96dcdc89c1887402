"""The `openai` backend against `transformers serve`, which must agree with the `transformers` backend."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import SMOL, column, icl_spec, run

MODEL = f"{SMOL}-Instruct"


@pytest.fixture(scope="module")
def base_url():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    options = ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32", "--device", "cpu"]
    with subprocess.Popen([program, "serve", MODEL, *options]) as process:
        try:
            deadline = time.monotonic() + 600
            while process.poll() is None and time.monotonic() < deadline:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.mark.parametrize("chat", [True, False])
def test_a_real_server_gives_what_the_local_backend_does(base_url, chat):
    common = {"model": MODEL, "chat": chat, "max_tokens": 16}
    hosted = {"use": "openai", "base_url": base_url, "name": "hosted", "concurrency": 2, **common}
    local = {"use": "transformers", "dtype": "float32", "device": "cpu", **common}
    results = run(icl_spec([hosted, local], limit=3, shots=4))
    assert not results.failed
    served, generated = (
        [text.strip().partition("\n")[0] for text in column(results, "output", n)] for n in (0, 1)
    )
    assert served == generated
    assert all(served)
    assert results.cells[0].tokens["prompt"] == results.cells[1].tokens["prompt"]
