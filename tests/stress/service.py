"""The service with a clock and limits of the test's choosing: python service.py DATA_DIR [NAME=NUMBER ...]

A name is a module's constant, or a resource limit. The file `clock` beside the data directory holds the
seconds by which this process's wall clock is ahead. The machine's clock is never touched.
"""

import importlib
import resource
import sys
import time
from datetime import UTC, datetime

from imprint.core import times
from imprint.core.datadir import DataDir

data, true_time = DataDir(sys.argv[1]), time.time
clock = data.path.with_name("clock")
time.time = lambda: true_time() + float(clock.read_text())
times.real_now = lambda: datetime.fromtimestamp(time.time(), UTC)

for name, _, number in (argument.partition("=") for argument in sys.argv[2:]):
    module, _, constant = name.rpartition(".")
    if module:
        loaded = importlib.import_module(f"imprint.{module}")
        assert hasattr(loaded, constant), name
        setattr(loaded, constant, float(number))
    else:
        hard = int(number) if name == "RLIMIT_NOFILE" else resource.RLIM_INFINITY
        resource.setrlimit(getattr(resource, name), (int(number), hard))

data.prepare()
assert importlib.import_module("imprint.client.launch").take_lock(data) is not None
importlib.import_module("imprint.flows.main").run_service(data)
