import os
import re
import signal
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import numpy as np
import pytest
import rfms

COMMAND = Path(sysconfig.get_path("scripts"), "rfms")


def test_another_thread_runs_during_a_job_and_ctrl_c_ends_it(planted):
    # A shell's background jobs start with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    slow = rfms.Screener(1, method="paper", n_estimators=20_000, step_size=1)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        slow.fit(*planted)
    assert not hasattr(slow, "order_")
    assert len(rfms.Screener(4).fit(*planted).order_) == 4


def test_the_command_reads_a_saved_model(frame, tmp_path):
    X, y = frame
    X = X.drop(columns="flag")
    rfms.RandomForestClassifier(30).fit(X, y).save(tmp_path / "model.rfms")
    X.to_csv(tmp_path / "rows.csv", index=False)
    output = subprocess.check_output([COMMAND, "predict", "model.rfms", "rows.csv"], cwd=tmp_path, text=True)
    assert np.array_equal([line.split(",")[0] for line in output.splitlines()[1:]], y)


def test_the_command_passes_on_its_exit_status():
    assert subprocess.run([COMMAND, "--no-such-flag"], capture_output=True).returncode == 2


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "python.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert examples
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})


HARDENED = """
import ctypes, os, signal, sys, threading
PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0))):
    sys.exit(77)
import rfms
X, y, _ = rfms.synth(n_classes=4, n_features_out=400)
print(len(rfms.Screener(4).fit(X, y).order_))
try:
    rfms.Dataset.from_columns(len(X), 3, lambda column: X[:, column])
except RuntimeError as error:
    assert "use Dataset.read" in str(error)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    rfms.Screener(1, method="paper", n_estimators=100_000, step_size=1).fit(X, y)
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs prctl")
def test_it_works_where_no_memory_may_be_both_writable_and_executable():
    done = subprocess.run([sys.executable, "-c", HARDENED], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("needs Linux 6.3")
    assert done.stdout.split() == ["4", "stopped"], done.stderr
