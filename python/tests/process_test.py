"""How the package lives in a process: threads, signals, memory and other libraries."""

import ast
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tapegp
from tapegp import _core

ROOT = Path(__file__).parents[2]
ENDLESS = {"optimiser": "adam", "epochs": 10**9, "patience": 0}


@pytest.mark.parametrize(
    "work",
    [
        lambda x, y: tapegp.Regressor("gp", **ENDLESS).fit(x, y),
        lambda x, y: tapegp.study(x, y, models="gp", seeds=range(50), **ENDLESS),
    ],
    ids=["fit", "study"],
)
def test_ctrl_c_stops_work_that_would_never_end(smooth, work):
    # The timer's thread can send it only if the work has let go of the GIL.
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        work(*smooth(100, 0))
    assert tapegp.Regressor("gp").fit(*smooth(100, 0)).score(*smooth(100, 1)) > 0.9


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forks_predict_alike(smooth):
    model = tapegp.Regressor("gp").fit(*smooth(300, 0))
    x, _ = smooth(2000, 1)
    expected = model.predict_interval(x)
    with ThreadPoolExecutor(8) as threads, multiprocessing.get_context("fork").Pool(2) as forks:
        for pool in (forks, threads):
            assert_array_equal(list(pool.map(model.predict_interval, [x] * 8)), [expected] * 8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "copies"), [("x", 0), ("np.asfortranarray(x)", 0), ("x.astype(np.float32)", 1), ("pd.DataFrame(x)", 1)]
)
def test_a_large_array_is_copied_at_most_once(form, copies):
    script = f"""
import re, numpy as np, pandas as pd, tapegp
def peak(): return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
x = np.random.default_rng(0).random((200_000, 100))
model = tapegp.Regressor("gp", epochs=1).fit(x[:40], x[:40, 0])
queries = {form}
model.predict_interval(queries[:5000])
before = peak()
model.predict_interval(queries)
print((peak() - before) / x.nbytes)
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) < copies + 0.3


@pytest.mark.slow
def test_python_can_exit_while_a_daemon_thread_predicts():
    script = """
import threading, time, numpy as np, tapegp
x = np.random.default_rng(0).random((500, 2))
model = tapegp.Regressor("gp", epochs=1).fit(x, x[:, 0])
threading.Thread(target=lambda: all(model.predict(x) is not None for _ in iter(int, 1)), daemon=True).start()
time.sleep(0.2)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0


def test_its_blas_is_its_own():
    """So it cannot take the place of numpy's or PyTorch's, nor they of it, whichever is imported first."""
    listed = subprocess.check_output(["readelf", "--dynamic", "--dyn-syms", "--wide", _core.__file__], text=True)
    assert "PyInit__core" in listed
    assert re.findall(r"\[lib\w*(?:blas|lapack).*|\w*(?:gemm|potrf)\w*", listed) == []


def test_the_stub_lists_what_the_module_has():
    def names(body):
        declared = [node.name for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
        declared += [node.target.id for node in body if isinstance(node, ast.AnnAssign) and node.value is None]
        return public(declared)

    def public(names):
        return {name for name in names if not name.startswith("_")}

    stub = ast.parse((ROOT / "python/tapegp/_core.pyi").read_text()).body
    assert names(stub) == public(dir(_core))
    for node in stub:
        if isinstance(node, ast.ClassDef):
            assert names(node.body) == public(dir(getattr(_core, node.name)))


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/forecasts.md"])
def test_the_docs_run(page, houses, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("houses.csv", houses(400, 0)), ("for-sale.csv", houses(20, 1).drop(columns="price"))):
        rows.drop(columns="id").to_csv(name, index=False)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    scope = {}
    for block in blocks:
        exec(compile(block, page, "exec"), scope)
    assert np.isfinite(scope["intervals"]).all()
