"""The seccomp filter: which system calls are refused, and which wait for the supervisor's decision."""

from __future__ import annotations

import errno
import platform
import struct

# Each number on x86-64, then on AArch64, which lacks the older calls. A test compares the kernel's headers.
_TABLE = """open:2 stat:4 lstat:6 access:21 readlink:89 chmod:90 chown:92 lchown:94 fork:57 vfork:58 utime:132
    utimes:235 futimesat:261 creat:85 openat:257:56 newfstatat:262:79 statx:332:291 faccessat:269:48
    faccessat2:439:439 readlinkat:267:78 execve:59:221 chdir:80:49 fchmod:91:52 fchmodat:268:53
    utimensat:280:88 truncate:76:45 clone:56:220 kill:62:129 tkill:200:130 tgkill:234:131
    rt_sigqueueinfo:129:138 rt_tgsigqueueinfo:297:240 prlimit64:302:261 sched_setaffinity:203:122
    sched_setscheduler:144:119 sched_setparam:142:118 sched_setattr:314:274 socket:41:198 socketpair:53:199
    connect:42:203 bind:49:200 ioctl:16:29 setsid:112:157 setpgid:109:154 setpriority:141:140
    ioprio_set:251:30 fchown:93:55 fchownat:260:54 setxattr:188:5 lsetxattr:189:6 fsetxattr:190:7
    getxattr:191:8 lgetxattr:192:9 listxattr:194:11 llistxattr:195:12 removexattr:197:14 lremovexattr:198:15
    fremovexattr:199:16 ptrace:101:117 process_vm_readv:310:270 process_vm_writev:311:271 pidfd_open:434:434
    pidfd_send_signal:424:424 pidfd_getfd:438:438 io_uring_setup:425:425 clone3:435:435 openat2:437:437
    add_key:248:217 request_key:249:218 keyctl:250:219 bpf:321:280 perf_event_open:298:241 unshare:272:97
    setns:308:268 name_to_handle_at:303:264 open_by_handle_at:304:265 inotify_add_watch:254:27
    fanotify_init:300:262 shmget:29:194 shmat:30:196 shmctl:31:195 semget:64:190 semop:65:193 semctl:66:191
    semtimedop:220:192 msgget:68:186 msgsnd:69:189 msgrcv:70:188 msgctl:71:187 mq_open:240:180
    mq_unlink:241:181 memfd_create:319:279 memfd_secret:447:447 syslog:103:116 seccomp:317:277"""
_AUDIT_ARCHS = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# Later calls, such as fchmodat2, do what the filter would not see. Programs fall back on the older ones.
_NEWEST_KNOWN = 450

_SUPERVISED = """open creat openat stat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat
    execve chdir chmod fchmod fchmodat utimensat truncate fork vfork clone kill tkill tgkill rt_sigqueueinfo
    rt_tgsigqueueinfo prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr
    socket""".split()
# These succeed and do nothing. No process can leave the group, so one signal ends them all.
_WITHOUT_EFFECT = "setsid setpgid setpriority ioprio_set chown lchown fchown fchownat".split()
_ALLOWED = ("ioctl", "socketpair", "seccomp")

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_ALLOW, _ASK_SUPERVISOR, _ERRNO, _KILL = 0x7FFF0000, 0x7FC00000, 0x00050000, 0x80000000
_NUMBER_AT, _ARCH_AT, _SECOND_ARGUMENT_AT = 0, 4, 24
_SOCK_STREAM, _SOCK_TYPE_MASK = 1, 0xF
# FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR change a file that is open only for reading; TIOCSTI types.
_REFUSED_IOCTLS = (0x40086602, 0x401C5820, 0x5412)


def numbers(machine: str = platform.machine()) -> dict[str, int]:
    """Empty on a processor that the filter does not know."""
    if machine not in _AUDIT_ARCHS:
        return {}
    column = 1 + list(_AUDIT_ARCHS).index(machine)
    rows = (row.split(":") for row in _TABLE.split())
    return {row[0]: int(row[column]) for row in rows if column < len(row)}


def filter_program() -> bytes:
    number_of = numbers()
    program = [
        (_LOAD, 0, 0, _ARCH_AT),
        (_IF_EQUAL, 1, 0, _AUDIT_ARCHS[platform.machine()]),
        (_RETURN, 0, 0, _KILL),
        (_LOAD, 0, 0, _NUMBER_AT),
        (_IF_ABOVE, 0, 1, _NEWEST_KNOWN),
        (_RETURN, 0, 0, _ERRNO | errno.ENOSYS),
    ]
    for name, number in number_of.items():
        if name not in _ALLOWED:
            program += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _action(name))]
    refuse, allow = (_RETURN, 0, 0, _ERRNO | errno.EPERM), (_RETURN, 0, 0, _ALLOW)
    program += [
        # A pair of datagram sockets could still send to any address.
        (_IF_EQUAL, 0, 5, number_of["socketpair"]),
        (_LOAD, 0, 0, _SECOND_ARGUMENT_AT),
        (_AND, 0, 0, _SOCK_TYPE_MASK),
        (_IF_EQUAL, 1, 0, _SOCK_STREAM),
        refuse,
        allow,
        (_IF_EQUAL, 1, 0, number_of["ioctl"]),
        allow,
        (_LOAD, 0, 0, _SECOND_ARGUMENT_AT),
        *(step for request in _REFUSED_IOCTLS for step in ((_IF_EQUAL, 0, 1, request), refuse)),
        allow,
    ]
    return b"".join(struct.pack("HBBI", *step) for step in program)


def _action(name: str) -> int:
    if name in _SUPERVISED:
        return _ASK_SUPERVISOR
    if name in _WITHOUT_EFFECT:
        return _ERRNO
    return _ERRNO | (errno.ENOTSUP if "xattr" in name else errno.ENOSYS)
