"""Starts a program under Landlock and seccomp, and answers the system calls that the filter holds back.

    python -I -S supervisor.py PLAN REPORT

Both files are JSON. It runs by itself, with the standard library alone, and ends the program's whole process
group when its standard input closes. Landlock decides what can be read and written. The supervisor adds what
Landlock lacks: it hides the existence of other files, guards their modes and times, and keeps the limits.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import json
import os
import resource
import select
import signal
import socket
import struct
import sys
import time
from contextlib import suppress
from typing import Any

_libc = ctypes.CDLL(None, use_errno=True)
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_READ_FILE, _READ_FOLDER, _WRITE_FILE, _MAKE_DEVICES = 1 | 4, 8, 2 | 1 << 14, 1 << 6 | 1 << 11
_RIGHTS_BY_VERSION = {1: 13, 2: 14}  # how many kinds of access to files it knows; from version 3 on, 15
_SCOPED_FROM_VERSION, _SIGNALS_AND_SOCKETS = 6, 3
_SET_SUBREAPER, _NO_NEW_PRIVILEGES, _CAPABILITIES_V3, _CAP_DAC_OVERRIDE = 36, 38, 0x20080522, 2
_RECEIVE, _SEND, _SET_FLAGS, _NOTIFICATION = 0xC0502100, 0xC0182101, 0x40082104, struct.Struct("QIIiIQ6Q")
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _USUAL_PATH, _PATH_MAX = -100, 0x100, 200, 4096
_CONTINUE, _FROM_WARPGAUGE = -1, 0

# For each call that looks at a path: the positions of its folder's descriptor, its path and its flags.
_LOOKS: dict[str, tuple[int | None, int, int | None]] = {
    **dict.fromkeys(("stat", "lstat", "access", "readlink", "execve", "chdir", "creat"), (None, 0, None)),
    **dict.fromkeys(("faccessat", "readlinkat"), (0, 1, None)),
    **dict.fromkeys(("newfstatat", "faccessat2"), (0, 1, 3)),
    **dict.fromkeys(("statx", "openat"), (0, 1, 2)),
    "open": (None, 0, 1),
}
_FORKS_BETWEEN_COUNTS, _SECONDS_BETWEEN_COUNTS = 32, 0.2


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _system_call(*arguments: int | bytes | None) -> int:
    return _checked(_libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


def _prctl(option: int) -> None:
    _checked(_libc.prctl(option, *map(ctypes.c_ulong, (1, 0, 0, 0))))


def _confine(plan: dict[str, Any]) -> int:
    """Confines this process, and returns the descriptor on which its held-back calls arrive."""
    version = _system_call(_CREATE_RULESET, None, 0, 1)
    known = (1 << _RIGHTS_BY_VERSION.get(version, 15)) - 1
    scope = _SIGNALS_AND_SOCKETS if version >= _SCOPED_FROM_VERSION else 0
    ruleset = _system_call(_CREATE_RULESET, struct.pack("QQQ", known, 0, scope), 24, 0)
    grants = [(path, _READ_FILE | _READ_FOLDER) for path in plan["readable"]]
    for path, rights in (*grants, *((path, ~_MAKE_DEVICES) for path in plan["writable"])):
        with suppress(OSError):
            opened = os.open(path, os.O_PATH)
            rights &= known if os.path.isdir(path) else known & (_READ_FILE | _WRITE_FILE)
            _system_call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, opened), 0)
            os.close(opened)
    for limit, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_FSIZE, plan["file_bytes"])):
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(limit, (most, most))
    kept = _CAP_DAC_OVERRIDE if os.geteuid() == 0 else 0
    header = struct.pack("II", _CAPABILITIES_V3, 0)
    if _libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)):
        _checked(_libc.capset(header, bytes(24)))
    _prctl(_NO_NEW_PRIVILEGES)
    _system_call(_RESTRICT_SELF, ruleset, 0)
    steps = ctypes.create_string_buffer(bytes.fromhex(plan["filter"]))
    program = struct.pack("HP", len(steps) // 8, ctypes.addressof(steps))
    set_filter, with_listener = 1, 8
    return _system_call(plan["numbers"]["seccomp"], set_filter, with_listener, program)


def _start(plan: dict[str, Any]) -> tuple[int, int]:
    """The program's process, and the descriptor of its calls."""
    ours, theirs = socket.socketpair()
    if (child := os.fork()) == 0:
        try:
            os.chdir(plan["folder"])
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            socket.send_fds(theirs, [b"."], [_confine(plan)])
            os.execve(plan["argv"][0], plan["argv"], plan["environment"])
        except OSError as error:
            print(f"{plan['argv'][0]} could not be started: {error}", file=sys.stderr, flush=True)
        finally:
            os._exit(127)
    theirs.close()
    return child, socket.recv_fds(ours, 1, 1)[1][0]


def _as_prefixes(paths: list[str]) -> tuple[str, ...]:
    return tuple({form.rstrip("/") + "/" for path in paths for form in (path, os.path.realpath(path))})


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


class Supervisor:
    def __init__(self, plan: dict[str, Any]) -> None:
        self._plan, self._names = plan, {number: name for name, number in plan["numbers"].items()}
        self._writable = _as_prefixes(plan["writable"])
        self._visible = _as_prefixes(plan["readable"] + plan["writable"])
        self._on_the_way = {
            path[:end] or "/" for path in self._visible for end in range(len(path)) if path[end] == "/"
        }
        self._memory_of: dict[int, int] = {}
        self._allowed_calls: set[tuple[str, bytes, int]] = set()
        self._forks, self._free_bytes = 0, self._free_disk()
        self.looked_at: dict[str, bool] = {}  # whether it was opened too
        self.refused: dict[str, bool] = {}  # whether it is excused; a socket is listed as NETWORK
        self.stopped_by = ""

    def serve(self, child: int, calls: int) -> int:
        """Until the program ends, a limit is reached or warpgauge has gone. Returns the exit status."""
        with suppress(OSError):
            fcntl.ioctl(calls, _SET_FLAGS, 1)  # Linux 6.6 and later then switch to us at once
        waiting, next_count = select.poll(), 0.0
        deadline = time.monotonic() + self._plan["seconds"]
        for descriptor in (calls, _FROM_WARPGAUGE, os.pidfd_open(child)):
            waiting.register(descriptor, select.POLLIN)
        while not self.stopped_by:
            for descriptor, event in waiting.poll(_SECONDS_BETWEEN_COUNTS * 1000):
                if descriptor == _FROM_WARPGAUGE:
                    return 1
                if descriptor != calls:
                    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
                if event & select.POLLIN:
                    self._answer(calls)
            if (now := time.monotonic()) > next_count:
                next_count = now + _SECONDS_BETWEEN_COUNTS
                self.stopped_by = self.stopped_by or ("time" if now > deadline else self._exceeded_limit())
        return 1

    def _answer(self, calls: int) -> None:
        try:
            received = fcntl.ioctl(calls, _RECEIVE, bytes(_NOTIFICATION.size))
            identifier, pid, _, number, _, _, *arguments = _NOTIFICATION.unpack(received)
            try:
                error = self._decide(self._names[number], pid, arguments)
            except (OSError, OverflowError, ValueError, struct.error) as failure:
                error = getattr(failure, "errno", None) or errno.EFAULT
            reply = (0, 1) if error == _CONTINUE else (-error, 0)
            fcntl.ioctl(calls, _SEND, struct.pack("QqiI", identifier, 0, *reply))
        except OSError:  # the process has ended meanwhile
            return

    def _decide(self, name: str, pid: int, arguments: list[int]) -> int:
        """An errno, 0 for a call that was carried out here, or _CONTINUE."""
        if name in _LOOKS:
            return self._look(name, pid, arguments)
        if name in ("chmod", "fchmod", "fchmodat", "utimensat", "truncate"):
            return self._change(name, pid, arguments)
        if name in ("fork", "vfork", "clone"):
            self._forks += 1
            if self._forks % _FORKS_BETWEEN_COUNTS == 0:
                self.stopped_by = self._exceeded_limit()
            return _CONTINUE
        if name == "socket":
            # Libraries open the other families just to see what the machine has.
            if arguments[0] == socket.AF_INET:
                self._note_refusal("NETWORK", self._is_excused(pid))
            return errno.EACCES
        target = ctypes.c_int(arguments[0]).value
        if target == 0 and name != "kill":
            return _CONTINUE
        return _CONTINUE if target > 0 and self._is_confined(target) else errno.EPERM

    def _look(self, name: str, pid: int, arguments: list[int]) -> int:
        folder_at, path_at, flags_at = _LOOKS[name]
        flags = 0 if flags_at is None else arguments[flags_at]
        spelled = self._path(pid, arguments[path_at])
        if name == "execve":
            self._forget_memory(pid)
        # Without a path the call is about a descriptor. A build repeats most calls many times.
        if not spelled or (call := (name, spelled, flags)) in self._allowed_calls:
            return _CONTINUE
        path = self._absolute(pid, _AT_FDCWD if folder_at is None else arguments[folder_at], spelled)
        opens = name in ("open", "openat", "creat", "execve")
        writes = name == "creat" or (opens and flags & os.O_ACCMODE != os.O_RDONLY)
        if opens and not writes and flags & os.O_TRUNC:  # Landlock before version 3 would allow it
            return errno.EACCES
        of_link = name in ("lstat", "readlink", "readlinkat")
        follows = not of_link and not flags & (os.O_NOFOLLOW if opens else _AT_SYMLINK_NOFOLLOW)
        if writes:
            if not (os.path.realpath(path) + "/").startswith((*self._writable, "/proc/", "/dev/tty")):
                self._note_refusal(path, self._is_excused(pid))
        elif not self._is_visible(path, follows):
            self._note_refusal(path, False)
            return errno.ENOENT
        else:
            if self.looked_at.get(path) not in (opens, True) and self._counts(pid, path):
                self.looked_at[path] = opens
            if spelled[0] == ord("/") and not path.startswith((*self._writable, "/proc/", "/dev/")):
                self._allowed_calls.add(call)
        return _CONTINUE

    def _is_visible(self, path: str, follows: bool) -> bool:
        try:
            opened = os.open(path, os.O_PATH | (0 if follows else os.O_NOFOLLOW))
        except OSError:
            return True  # the kernel will say the same
        real = os.readlink(f"/proc/self/fd/{opened}")
        os.close(opened)
        if real.startswith("/proc/") and (process := real.split("/")[2]).isdecimal():
            return self._is_confined(int(process))
        return real[0] != "/" or (real + "/").startswith(self._visible) or real in self._on_the_way

    def _counts(self, pid: int, path: str) -> bool:
        """git reads every file to tell whether the tree is clean, and saving one must not count for that."""
        return "/.git/" in path or not path.startswith(self._writable) or not self._is_git(pid)

    def _is_git(self, pid: int) -> bool:
        return _read(f"/proc/{pid}/comm") == b"git\n"

    def _is_excused(self, pid: int) -> bool:
        return self._plan["excuse"].encode() in _read(f"/proc/{pid}/environ").split(b"\0")

    def _note_refusal(self, subject: str, is_excused: bool) -> None:
        self.refused[subject] = is_excused and self.refused.get(subject, True)

    def _change(self, name: str, pid: int, arguments: list[int]) -> int:
        """Made here, on the file that was checked: the program could swap the path after a mere check."""
        if name == "fchmod" or (name == "utimensat" and not arguments[1]):
            path = f"/proc/{pid}/fd/{ctypes.c_int(arguments[0]).value}"
        elif name in ("chmod", "truncate"):
            path = self._absolute(pid, _AT_FDCWD, self._path(pid, arguments[0]))
        else:
            path = self._absolute(pid, arguments[0], self._path(pid, arguments[1]))
        if (
            name == "utimensat"
            and arguments[1]
            and arguments[3] & _AT_SYMLINK_NOFOLLOW
            and os.path.islink(path)
        ):
            return 0
        opened = os.open(path, os.O_PATH)
        try:
            pinned = f"/proc/self/fd/{opened}"
            if not (os.readlink(pinned) + "/").startswith(_as_prefixes(self._plan["writable"][:1])):
                return errno.EPERM
            if name == "utimensat":
                times = self._bytes(pid, arguments[2], 32).ljust(32) if arguments[2] else None
                _checked(_libc.utimensat(_AT_FDCWD, pinned.encode(), times, 0))
            elif name == "truncate":
                os.truncate(pinned, min(arguments[1], self._plan["file_bytes"]))
            else:
                # The owner keeps access, or the folder could not be removed afterwards.
                owner = 0o700 if os.path.isdir(pinned) else 0o400
                os.chmod(pinned, arguments[2 if name == "fchmodat" else 1] & 0o777 | owner)
            return 0
        finally:
            os.close(opened)

    def _absolute(self, pid: int, folder: int, spelled: bytes) -> str:
        path = os.fsdecode(spelled)
        if not path.startswith("/"):
            folder = ctypes.c_int(folder).value
            path = os.readlink(f"/proc/{pid}/{'cwd' if folder == _AT_FDCWD else f'fd/{folder}'}") + "/" + path
        for own, meant in (("/proc/self/", ""), ("/proc/thread-self/", ""), ("/dev/fd/", "fd/")):
            if (path + "/").startswith(own):
                return f"/proc/{pid}/{meant}{path[len(own) :]}"
        streams = ("/dev/stdin", "/dev/stdout", "/dev/stderr")
        return f"/proc/{pid}/fd/{streams.index(path)}" if path in streams else path

    def _path(self, pid: int, address: int) -> bytes:
        for count in (_USUAL_PATH, _PATH_MAX) if address else ():
            path, end, _ = self._bytes(pid, address, count).partition(b"\0")
            if end:
                return path
        return b""  # the kernel refuses a path without an end

    def _bytes(self, pid: int, address: int, count: int) -> bytes:
        # The memory of a process that has ended reads as empty, and another may have its number by now.
        if pid in self._memory_of and (found := os.pread(self._memory_of[pid], count, address)):
            return found
        for stale in [pid, *list(self._memory_of)[:-64]]:
            self._forget_memory(stale)
        self._memory_of[pid] = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        return os.pread(self._memory_of[pid], count, address)

    def _forget_memory(self, pid: int) -> None:
        if pid in self._memory_of:
            os.close(self._memory_of.pop(pid))

    def _is_confined(self, pid: int) -> bool:
        with suppress(OSError):
            return pid != os.getpid() and os.getpgid(pid) == os.getpid()
        return False

    def _free_disk(self) -> int:
        disk = os.statvfs(self._plan["writable"][0])
        return disk.f_bavail * disk.f_frsize

    def _exceeded_limit(self) -> str:
        members = [name for name in os.listdir("/proc") if name.isdecimal() and self._is_confined(int(name))]
        pages = threads = 0
        for pid in members:
            with suppress(OSError):
                fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
                threads, pages = threads + int(fields[17]), pages + int(fields[21])
        if len(members) > self._plan["processes"] or threads > 16 * self._plan["processes"]:
            return "processes"
        if pages * resource.getpagesize() > self._plan["memory_bytes"]:
            return "memory"
        return "disk" if self._free_bytes - self._free_disk() > self._plan["disk_bytes"] else ""


def main(plan_file: str, report_file: str) -> None:
    plan = json.loads(_read(plan_file))
    try:
        _prctl(_SET_SUBREAPER)  # so that we stay an ancestor of orphans, and may read their memory
        supervisor = Supervisor(plan)
        status = supervisor.serve(*_start(plan))
        names = ("looked_at", "refused", "stopped_by")
        with open(report_file, "w") as report:
            json.dump({"status": status, **{name: getattr(supervisor, name) for name in names}}, report)
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
