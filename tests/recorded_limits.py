"""Our verdicts on gpu/limits.cu, in the form in which that program prints what the GPU returns."""

import re
from pathlib import Path

import warpgauge

PROGRAM = Path(__file__).parent / "gpu" / "limits.cu"
FLAGS = ["--extended-lambda"]
CASES = {
    match[1]: number
    for number, line in enumerate(PROGRAM.read_text().splitlines(), 1)
    if (match := re.match(r"CASE (\w+)", line))
}


def predicted_rows(gpu):
    report, rows = warpgauge.analyze(PROGRAM, gpu, flags=FLAGS), []
    overflowing = {each.kernel for each in report.diagnostics if each.code == "unbounded-stack"}
    for name, line in CASES.items():
        launched = {each.mangled_name for each in report.launches if each.location.line == line}
        assert launched, name
        at_launch = later = "cudaSuccess"
        for finding in (each for each in report.diagnostics if each.location.line == line):
            if error := re.search(r"CUDA returns (\w+)( at the next)?", finding.text):
                at_launch, later = (at_launch, error[1]) if error[2] else (error[1], later)
            elif finding.code == "dynamic-shared":
                later = "cudaErrorIllegalAddress"
        rows.append(f"{name},{at_launch},{'cudaErrorIllegalAddress' if launched & overflowing else later}")
    return rows
