"""Counts the writes that all of a command's processes make to a study, and makes one of them go wrong.

FAULT is "folder:kind:number:pid". `full` fails that write and all later ones, `once` only that one, and
`kill` ends the process `pid` with SIGKILL. Half of the data is written first.
"""

import builtins
import errno
import fcntl
import io
import os
import re
import signal
import sys
import time
from pathlib import Path

_open, _write, _fsync = io.open, os.write, os.fsync
_created = [""]


def _site():
    frame = sys._getframe()
    while frame and not re.match(r"swaycheck(?!.*\.stored$)", frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_code.co_name}" if frame else ""


def _reach(action, place, write_half=lambda: None):
    if "FAULT" not in os.environ:
        return
    folder, kind, number, pid = os.environ["FAULT"].split(":")
    path = os.path.realpath(f"/proc/self/fd/{place}" if isinstance(place, int) else place)
    if not path.startswith((f"{folder}/out", f"{folder}/scored.", f"{folder}/.")):
        return
    takes_room = action not in {"os.remove", "os.rmdir", "os.truncate"}
    if (action == "os.mkdir" and Path(path).exists()) or not (takes_room or kind == "kill"):
        return
    with _open(f"{folder}/writes", "a+") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        log.seek(0)
        count = len(log.readlines()) + 1
        log.write(f"{action} {_site()}\n")
    if count == int(number) or (kind == "full" and count > int(number)):
        write_half()
        if kind == "kill":
            os.kill(int(pid), signal.SIGKILL)
            time.sleep(60)  # a worker must be ended for us
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _audit(event, arguments):
    if event == "open":
        is_repeat = str(arguments[0]) == _created[-1]  # `open` with an opener is reported twice
        if not isinstance(arguments[0], int) and arguments[2] & os.O_CREAT and not is_repeat:
            _created.append(str(arguments[0]))
            _reach("create", arguments[0])
    elif event in {"os.mkdir", "os.rename", "os.link", "os.remove", "os.rmdir", "os.truncate"}:
        # shutil.rmtree names a file by its folder's descriptor.
        is_relative = event in {"os.remove", "os.rmdir"} and arguments[1] != -1
        _reach(event, arguments[1] if is_relative else arguments[0])


def _faulty_open(*args, **kwargs):
    file = _open(*args, **kwargs)
    if file.writable():
        write = file.write

        def faulty_write(data):
            _reach("write", file.fileno(), lambda: (write(data[: len(data) // 2]), file.flush()))
            return write(data)

        file.write = faulty_write
    return file


def _faulty_write(descriptor, data):
    _reach("write", descriptor, lambda: _write(descriptor, data[: len(data) // 2]))
    return _write(descriptor, data)


def _faulty_fsync(descriptor):
    _reach("fsync", descriptor)
    return _fsync(descriptor)


sys.addaudithook(_audit)
builtins.open = io.open = _faulty_open
os.write, os.fsync = _faulty_write, _faulty_fsync
