import re
import subprocess
from pathlib import Path

import warpgauge
from warpgauge.toolchain.discovery import find_nvcc

PROGRAM = Path(__file__).with_name("launches.cu")


def test_each_verdict_names_the_error_that_the_gpu_returns(hopper, tmp_path):
    arch, binary = hopper.gpu.arch, tmp_path / "launches"
    subprocess.run([find_nvcc(), f"-arch={arch}", "-rdc=true", PROGRAM, "-o", binary], check=True)
    printed = subprocess.run([binary], capture_output=True, text=True, check=True, timeout=60).stdout
    returned = {int(line): error for line, error in map(str.split, printed.splitlines())}

    report = warpgauge.analyze(PROGRAM, arch, flags=["-rdc=true"])
    predicted = {launch.location.line: "cudaSuccess" for launch in report.launches}
    for finding in (each for each in report.diagnostics if each.code.startswith("launch-")):
        predicted[finding.location.line] = re.search(r"CUDA returns (\w+)", finding.text)[1]
    assert predicted == returned
