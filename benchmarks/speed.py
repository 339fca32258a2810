"""Times the real server beside plain nvcc on the same text. docs/measurements.md has the method.

Usage: speed.py [FILE...]. Files are edited in the editor's buffer only, never on disk.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from client import Client, megabytes
from inputs import kernel, kernel_headers, launch, standard_inputs, templates, with_cub, write
from warpgauge.source.signatures import signatures
from warpgauge.toolchain.discovery import find_nvcc
from warpgauge.views.text import aligned

ROUNDS = int(os.environ.get("ROUNDS", "5"))
SLOW_S = 10  # a file that takes nvcc longer gets fewer rounds
OPTIONS = {"arch": "sm_90", "verify": False}
WARPGAUGE = (sys.executable, "-m", "warpgauge")


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run_time(*command: str | Path) -> float:
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))


@dataclass
class OpenFile:
    """One file open in one server."""

    path: Path
    cache: Path
    client: Client = field(init=False)

    def open(self) -> float:
        self.client = Client(
            self.path.parents[self.path.suffix != ".cu"], OPTIONS, {"WARPGAUGE_CACHE_DIR": str(self.cache)}
        )
        seconds = timed(lambda: self._until_hint(lambda: self.client.open(self.path), None))
        self.client.settle(self.path)
        return seconds

    def _until_hint(
        self, act: Callable[[], None], line: int | None, marks: tuple[str, ...] = ("…", "stale")
    ) -> None:
        def has_hint() -> bool:
            if self.client.status.get(self.path.as_uri(), {}).get("state") in ("failed", "stale"):
                raise SystemExit(f"{self.path}: {self.client.status[self.path.as_uri()]['message']}")
            hints = self.client.hints(self.path)
            return any(not label.endswith(marks) for each, label in hints.items() if line in (None, each))

        act()
        self.client.until(has_hint)

    def edit(self, text: str, line: int | None) -> tuple[float, float]:
        """Seconds to the new hint, and to the confirmed one."""
        first = timed(lambda: self._until_hint(lambda: self.client.change(self.path, text), line))
        more = timed(lambda: self._until_hint(lambda: None, line, ("…", "stale", "provisional")))
        self.client.settle(self.path)
        return first, first + more

    def latencies(self, text: str, line: int) -> list[float]:
        self.client.change(self.path, text)
        seconds = []
        while not self.client.is_idle(self.path):
            seconds += [
                timed(lambda: self.client.hints(self.path)),
                timed(lambda: self.client.hover(self.path, line)),
            ]
            time.sleep(0.005)
        return seconds

    def plain_command(self) -> list[str]:
        argument = {"command": "warpgauge.compileCommand", "arguments": [{"uri": self.path.as_uri()}]}
        page = self.client.request("workspace/executeCommand", argument)
        return ["sh", "-c", f"{page['text'].strip()} -o {os.devnull}"]


def measure(path: Path, folder: Path) -> tuple[dict[str, float], list[float]]:
    """Seconds, and the time of each request made during a compile."""
    text = path.read_text()
    # What is learnt about the toolchain once in a cache's life is learnt before the clock starts.
    primer = OpenFile(
        write(folder / "primer/primer.cu", kernel("primer", 4)), Path(tempfile.mkdtemp(dir=folder))
    )
    primer.open()
    primer.client.stop()
    opened = OpenFile(path, primer.cache)
    times = {"open": [opened.open()]}
    hinted = {line for line, label in opened.client.hints(path).items() if "regs" in label}
    edited = next(each for each in signatures(text) if each.line in hinted)

    def version(number: int) -> str:
        cut = edited.body.start + 1
        return f"{text[:cut]} __nanosleep({number + 1});{text[cut:]}"

    command = opened.plain_command()
    times["nvcc"] = [run_time(*command)]
    is_slow = times["nvcc"][0] > SLOW_S
    for number in range(2 if is_slow else ROUNDS):
        first, confirmed = opened.edit(version(number), edited.line)
        undo = opened.edit(text, edited.line)[0]
        comment = opened.edit(f"// {number}\n{text}", edited.line + 1)[0]
        opened.edit(version(number), edited.line)
        found = {
            "edit": first,
            "confirmed": confirmed,
            "undo": undo,
            "comment": comment,
        }
        times["nvcc"] += [] if is_slow else [run_time(*command)]
        for name, seconds in found.items():
            times.setdefault(name, []).append(seconds)
    latencies = [
        each
        for number in range(1 if is_slow else 3)
        for each in opened.latencies(version(ROUNDS + number), edited.line)
    ]
    opened.edit(text, edited.line)
    opened.client.stop()
    times["reopen"] = [opened.open()]
    opened.client.stop()
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    return medians | {"first edit": times["edit"][0], "edit": statistics.mean(times["edit"])}, latencies


def editing_table(inputs: dict[str, Path], folder: Path) -> None:
    sooner = ("first edit", "edit", "confirmed", "undo", "comment", "reopen")
    rows: list[tuple[str, ...]] = [("", "nvcc", "open", *sooner)]
    results, latencies = [], []
    for name, path in inputs.items():
        times, requests = measure(path, folder)
        results.append(times)
        latencies += requests
        cells = (f"{times[each]:.3f} s ({times['nvcc'] / times[each]:.1f}×)" for each in sooner)
        rows.append((name, f"{times['nvcc']:.2f} s", f"{times['open'] / times['nvcc']:.2f} of nvcc", *cells))
    means = {
        each: statistics.geometric_mean(t["nvcc"] / t[each] for t in results) for each in ("open", *sooner)
    }
    rows.append(
        (
            "geometric mean",
            "",
            f"{1 / means['open']:.2f} of nvcc",
            *(f"{means[each]:.1f}×" for each in sooner),
        )
    )
    slowest = statistics.quantiles(latencies, n=100)[-1] * 1000
    print(
        f"{aligned(rows)}\n\nRequests during a compile: 99th percentile {slowest:.1f} ms of {len(latencies)}"
    )


def second_header(headers: list[Path], root: Path) -> None:
    client = Client(root, OPTIONS, {"WARPGAUGE_CACHE_DIR": str(root / ".cache")})

    def show(path: Path) -> None:
        client.open(path)
        client.until(lambda: any("regs" in label for label in client.hints(path).values()))

    seconds = []
    for path in headers[:2]:
        seconds.append(timed(partial(show, path)))
        client.settle(path)
    client.stop()
    print(f"Two headers of one file: the first opens in {seconds[0]:.2f} s, the second in {seconds[1]:.2f} s")


def check_folder(folder: Path, texts: list[str]) -> None:
    os.environ["WARPGAUGE_CACHE_DIR"] = str(folder / ".cache")
    files = [write(folder / f"{number}.cu", text) for number, text in enumerate(texts)]
    plain = [
        (find_nvcc(), "-cubin", "-arch=sm_90", "-Xptxas", "-v", file, "-o", os.devnull) for file in files
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        nvcc = timed(lambda: list(pool.map(lambda command: run_time(*command), plain)))
    cold, again = (run_time(*WARPGAUGE, "check", folder, "--arch", "sm_90") for _ in range(2))
    print(f"check on {len(files)} {folder.name} files: nvcc takes {nvcc:.1f} s")
    print(f"  cold: {cold / nvcc:.2f} of that; again: {again:.2f} s, {nvcc / again:.0f}× sooner")


def command_line(folder: Path) -> None:
    small = [kernel(f"k{n}", 8 + n) + launch(f"k{n}") for n in range(24)]
    check_folder(folder / "small", small)
    others = ["", with_cub(), templates(10, 20)]
    check_folder(folder / "mixed", [others[n % 3] + text for n, text in enumerate(small[:12])])
    for words in (["--help"], ["occupancy", "--arch", "sm_90", "--registers", "82"]):
        print(f"{words[0]}: {statistics.median(run_time(*WARPGAUGE, *words) for _ in range(ROUNDS)):.2f} s")


def growth(folder: Path) -> None:
    cases = {
        "200 kernels": [templates(10, 20)],
        "2,000 kernels": [templates(100, 20)],
        "5 files": [kernel(f"k{n}", 8 + n) + launch(f"k{n}") for n in range(5)],
        "50 files": [kernel(f"k{n}", 8 + n) + launch(f"k{n}") for n in range(50)],
    }
    rows = [("open", "until idle", "server", "waiting compilers")]
    for name, texts in cases.items():
        paths = [write(folder / name / f"{number}.cu", text) for number, text in enumerate(texts)]
        client = Client(folder / name, OPTIONS, {"WARPGAUGE_CACHE_DIR": str(folder / name / ".cache")})
        start = time.perf_counter()
        for act in (client.open, client.settle):
            for path in paths:
                act(path)
        seconds, waiting = time.perf_counter() - start, sum(map(megabytes, client.descendants()))
        rows.append(
            (name, f"{seconds:.1f} s", f"{megabytes(client.process.pid):.0f} MB", f"{waiting:.0f} MB")
        )
        client.stop()
    print(aligned(rows))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, given = Path(name).resolve(), {Path(each).name: Path(each).resolve() for each in sys.argv[1:]}
        editing_table(given or standard_inputs(folder), folder)
        if not given:
            second_header(kernel_headers(folder / "headers"), folder / "headers")
            command_line(folder / "check")
            growth(folder)


if __name__ == "__main__":
    main()
