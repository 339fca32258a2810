"""Measures the accesses of llm.c's and cuda-samples' kernels with Nsight Compute. It needs an sm_90 GPU.

python benchmarks/access_counters.py LLM_C CUDA_SAMPLES OUT

`accesses.py --counters OUT` then compares. Each kernel's first launch is measured.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# Each program with the numbers of its kernels' versions, and the kernels that a version launches.
LLM_C = {
    "adamw": (range(1, 3), 1),
    "attention_forward": ((1, 4), 3),
    "crossentropy_forward": ((1,), 1),
    "encoder_backward": (range(1, 3), 1),
    "encoder_forward": (range(1, 4), 1),
    "fused_residual_forward": (range(2, 7), 1),
    "gelu_backward": (range(1, 3), 1),
    "global_norm": (range(1, 4), 1),
    "layernorm_backward": (range(1, 11), 1),
    "layernorm_forward": (range(1, 7), 1),
    "permute": ((1,), 1),
    "residual_forward": (range(1, 3), 1),
}
SAMPLES = """matrixMul scalarProd scan convolutionSeparable histogram fastWalshTransform sortingNetworks mergeSort
    BlackScholes alignedTypes shfl_scan binomialOptions quasirandomGenerator""".split()  # noqa: SIM905
NCU = ["ncu", "--clock-control", "none", "--section", "SourceCounters", "--kernel-id", ":::1", "-f"]


@dataclass(frozen=True)
class Program:
    name: str
    sources: list[Path]
    flags: list[str]
    runs: list[tuple[list[str], list[str]]]  # options of ncu, and arguments


def programs(llm_c: Path, samples: Path) -> list[Program]:
    found = [
        Program(
            name,
            [llm_c / "dev" / "cuda" / f"{name}.cu"],
            [],
            [(["-c", str(count), "--kill", "yes"], [str(each)]) for each in versions],
        )
        for name, (versions, count) in LLM_C.items()
    ]
    for name in SAMPLES:
        sources = [each for suffix in ("cu", "cpp") for each in samples.glob(f"Samples/*/{name}/*.{suffix}")]
        found.append(
            Program(name, sources, [f"-I{samples / 'Common'}", f"-I{sources[0].parent}"], [([], [])])
        )
    return found


def output(*command: object, folder: str) -> str:
    words = ["timeout", "100", *map(str, command)]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        print(*words[2:4], words[-2:], done.returncode, (done.stdout + done.stderr)[-300:], flush=True)
    return done.stdout


def measure(program: Program, out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        build = [
            "nvcc",
            "-O3",
            "-arch=sm_90",
            "-lineinfo",
            "--keep",
            "-lcublas",
            "-lcublasLt",
            *program.flags,
        ]
        output(*build, *program.sources, "-o", "program", folder=folder)
        listings = {
            str(source): output("nvdisasm", "-c", "-gi", cubin, folder=folder)
            for source in program.sources
            for cubin in Path(folder).glob(f"{source.stem}.*cubin")
        }

        def profile(number: int) -> dict[str, str]:
            options, arguments = program.runs[number]
            output(*NCU, *options, "-o", f"run{number}", "./program", *arguments, folder=folder)
            export = [
                "ncu",
                "-i",
                f"run{number}.ncu-rep",
                "--csv",
                "--print-kernel-base",
                "mangled",
                "--page",
            ]
            return {
                "launches": output(*export, "raw", folder=folder),
                "instructions": output(*export, "source", "--print-source", "sass", folder=folder),
            }

        with ThreadPoolExecutor(3) as pool:
            runs = list(pool.map(profile, range(len(program.runs))))
    (out / f"{program.name}.json").write_text(
        json.dumps({"flags": program.flags, "listings": listings, "runs": runs})
    )


if __name__ == "__main__":
    llm_c, samples, out = (Path(each).resolve() for each in sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(7) as pool:
        list(pool.map(lambda each: measure(each, out), programs(llm_c, samples)))
