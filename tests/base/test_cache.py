import random

import pytest

from programs import SCALE, write
from warpgauge.base.cache import Cache, code_version
from warpgauge.base.jobs import Job
from warpgauge.engine.analyzer import Analyzer
from warpgauge.model import Snapshot
from warpgauge.settings import Settings

pytestmark = pytest.mark.quick


def test_the_code_version_covers_every_folder_but_not_bytecode(tmp_path):
    deep = write(tmp_path, {"toolchain/fast/waiting.c": "1", "model.py": "1"})
    first = code_version(tmp_path)
    write(tmp_path, {"toolchain/__pycache__/plan.pyc": "1"})
    assert code_version(tmp_path) == first
    deep.write_text("12")
    assert code_version(tmp_path) != first


def test_damaged_cache_entries_are_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPGAUGE_CACHE_DIR", str(tmp_path / "cache"))
    snapshot = Snapshot(str(write(tmp_path, {"k.cu": SCALE})))
    before = Analyzer().analyze(snapshot).report
    entries = list((tmp_path / "cache/entries").iterdir())
    assert entries
    for number, entry in enumerate(entries):
        data = entry.read_bytes()
        entry.write_bytes(data[: len(data) // 2] if number % 2 else data[:-9] + b"x" + data[-8:])
    assert Analyzer().analyze(snapshot).report == before


def test_the_cache_keeps_to_its_size(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPGAUGE_CACHE_DIR", str(tmp_path))
    cache, rng, job = Cache(), random.Random(0), Job(Settings(cache_mb=1))
    for key in range(60):
        cache.put(key, rng.randbytes(50_000), frozenset(), job)
    assert sum(entry.stat().st_size for entry in (tmp_path / "entries").iterdir()) <= 2**20
    assert (cache.get(0, job), len(cache.get(59, job))) == (None, 50_000)
