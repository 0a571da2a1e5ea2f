"""A restore or an erasure, killed before each change to a file: python every_step.py DATA_DIR OUT JOB WHAT

OUT gets a copy of the data directory as each kill left it. The last one was not killed.
"""

import os
import shutil
import signal
import sys
from itertools import count

from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.operations import offline
from imprint.operations.erasure_plan import Target

_CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "shutil.copyfile")
source, out, job, what = sys.argv[1:]


def run(data, fatal):
    changes = count()

    def before(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in _CHANGES) and next(changes) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(before)
    if job == "restore":
        offline.restore(data, DataDir(what))
    else:
        offline.erase(data, Target(how="erase", time=times.now(), text=what), in_backups=True)
    os._exit(0)


for step in count():
    copy = shutil.copytree(source, f"{out}/{step:04}", ignore=shutil.ignore_patterns("*.sock"))
    if not (child := os.fork()):
        run(DataDir(copy), step)
    if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
        sys.exit(code)
