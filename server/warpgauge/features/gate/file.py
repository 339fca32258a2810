"""Reads and writes a baseline. Its format is a promise, described in docs/json.md."""

from __future__ import annotations

import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from warpgauge.base.files import replacing
from warpgauge.model import CodeTraits, WarpgaugeError
from warpgauge.model.baselines import Baseline, Profile, Record, Section, record_json
from warpgauge.model.validation import InvalidValue, Validator
from warpgauge.occupancy.architectures import any_arch_name

VERSION = 2
_MARK = "warpgauge_baseline"
_MOST_MB = 256
_WRITTEN_IF_SET = ("defined_in", "accuracy", "profile", "occupancy_is_upper_bound", "is_empty")
_LOCK_WAIT_S = 60


@dataclass(frozen=True)
class _StoredProfile(CodeTraits):
    ratios: Mapping[str, tuple[float | None, ...]] = field(default_factory=dict)
    block_is_guessed: bool = False


def read_baseline(path: str) -> Baseline:
    if not os.path.exists(path):
        raise WarpgaugeError(f"the baseline {path} does not exist; write it with warpgauge baseline")
    if not os.path.isfile(path) or os.path.getsize(path) > _MOST_MB * 2**20:
        raise WarpgaugeError(f"{path} is not a baseline: that is a regular file of at most {_MOST_MB} MB")
    return parsed(Path(path).read_bytes(), path)


def existing_baseline(path: str) -> Baseline:
    """Empty if the file is, or if there is none yet."""
    is_new = not os.path.exists(path) or (os.path.isfile(path) and not os.path.getsize(path))
    return {} if is_new else read_baseline(path)


def parsed(content: bytes, path: str) -> Baseline:
    """Takes bytes, so that `json` handles a byte-order mark and UTF-16."""
    try:
        whole = json.loads(content, object_pairs_hook=_without_repeats)
        version = whole.get(_MARK) if isinstance(whole, dict) else None
        if type(version) is not int or version < 1:
            raise WarpgaugeError(f'{path} is not a baseline: it has no "{_MARK}" with a version')
        if version > VERSION:
            raise WarpgaugeError(
                f"the baseline {path} is of version {version}, and this warpgauge reads up to {VERSION}; "
                "upgrade warpgauge"
            )
        return _files(whole.get("files"))
    except (ValueError, RecursionError) as error:
        cause = "it holds a merge conflict" if b"\n<<<<<<< " in b"\n" + content else str(error)[:300]
        raise WarpgaugeError(
            f"the baseline {path} is damaged ({cause if content.strip() else 'it is empty'}); "
            "restore it, or delete it and write a new one"
        ) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is there twice")
    return table


def _files(stored: object) -> Baseline:
    try:
        files: Baseline = _validator().typed(stored, Baseline)
    except InvalidValue as error:
        *tables, key = ("files", *error.path)
        where = ", ".join(map(str, tables[1:]))
        what = f"item {key + 1}" if isinstance(key, int) else f'"{key}"'
        raise ValueError(f"{where}: " * bool(where) + f"{what} {error.problem}") from error
    return {
        file: {_arch(arch): _migrated(section) for arch, section in archs.items()}
        for file, archs in files.items()
    }


def _migrated(section: Section) -> Section:
    """A section that names no code is from before kernels were told to be empty."""
    if section.code is not None:
        return section
    return replace(
        section, kernels={name: replace(each, is_empty=None) for name, each in section.kernels.items()}
    )


@cache
def _validator() -> Validator:
    validator = Validator(allows_unknown_keys=True)
    validator.read_with(Profile, lambda table, _: _profile(validator.typed(table, _StoredProfile)))
    return validator


def _profile(stored: _StoredProfile) -> Profile:
    traits = CodeTraits(*(getattr(stored, trait.name) for trait in fields(CodeTraits)))
    return Profile(traits, tuple(stored.ratios.items()), stored.block_is_guessed)


def _arch(name: str) -> str:
    try:
        return any_arch_name(name)
    except WarpgaugeError as error:
        raise ValueError(f"{name!r} is no architecture that this warpgauge knows") from error


def _object(members: Iterable[tuple[str, str]]) -> str:
    lines = ",\n".join(f"{json.dumps(key)}: {value}" for key, value in members).replace("\n", "\n  ")
    return f"{{\n  {lines}\n}}" if lines else "{}"


def baseline_text(baseline: Baseline) -> str:
    """Sorted, with a line for each kernel, so that a diff shows the kernels that changed."""

    def record(value: Record) -> str:
        keys = record_json(value).items()
        return json.dumps(
            {key: item for key, item in keys if key not in _WRITTEN_IF_SET or item not in (None, False)}
        )

    def section(value: Section) -> str:
        kernels = _object((name, record(value.kernels[name])) for name in sorted(value.kernels))
        about = {"compiler": value.compiler, "code": value.code, "gpu": value.gpu, "flags": value.flags}
        known = ((key, json.dumps(item)) for key, item in about.items() if item is not None)
        return _object([*known, ("kernels", kernels)])

    files = _object(
        (file, _object((arch, section(baseline[file][arch])) for arch in sorted(baseline[file])))
        for file in sorted(baseline)
    )
    return _object([(_MARK, str(VERSION)), ("files", files)]) + "\n"


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Keeps other commands from writing the baseline. The lock is a file beside it, deleted afterwards."""
    from filelock import SoftFileLock, Timeout

    target = Path(os.path.realpath(path))
    lock = SoftFileLock(target.with_name(f".{target.name[:200]}.lock"))
    try:
        lock.acquire(_LOCK_WAIT_S)
    except Timeout as error:
        raise WarpgaugeError(
            f"another command is writing {path}; if none is, delete {lock.lock_file}"
        ) from error
    except OSError as error:
        raise WarpgaugeError(f"cannot write {path}: {error.strerror}; nothing was changed") from error
    try:
        yield
    finally:
        lock.release()


def write_baseline(path: str, baseline: Baseline) -> None:
    """Writes atomically. An existing file keeps its mode and line endings, and a symlink stays a symlink."""
    target, text = Path(os.path.realpath(path)), baseline_text(baseline)
    try:
        has_crlf = target.exists() and b"\r\n" in target.read_bytes()
        with replacing(str(target), mode=0o666) as file:
            file.write((text.replace("\n", "\r\n") if has_crlf else text).encode())
            file.flush()
            os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, file.name)
    except OSError as error:
        raise WarpgaugeError(f"cannot write {path}: {error.strerror}; nothing was changed") from error
