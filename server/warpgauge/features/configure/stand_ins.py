"""Answers for a build that asks about the GPU, on a machine that has none."""

from __future__ import annotations

from pathlib import Path

from warpgauge.occupancy.architectures import arch_number, gpus_of

_NVIDIA_SMI = """\
#!/bin/sh
fields= header=yes
for word; do
    case $word in
        -L|--list-gpus) echo "GPU 0: {name} (UUID: GPU-0)"; exit ;;
        --query-gpu=*) fields=${{word#*=}} ;;
        *noheader*) header= ;;
        *compute_cap*) fields=$word ;;
    esac
done
[ -n "$fields" ] || {{ echo "{name}"; exit; }}
[ -z "$header" ] || echo "$fields" | sed 's/,/, /g'
row=
for field in $(echo "$fields" | tr , ' '); do
    case $field in
        compute_cap) value={capability} ;;
        name|gpu_name) value="{name}" ;;
        count) value=1 ;;
        index) value=0 ;;
        *) value="[N/A]" ;;
    esac
    row="${{row:+$row, }}$value"
done
echo "$row"
"""


def capability(arch: str) -> str:
    return "{}.{}".format(*divmod(arch_number(arch), 10))


def write_stand_ins(folder: Path, arch: str) -> None:
    name = next((f"NVIDIA {gpu.name}" for gpu in gpus_of(arch)), "NVIDIA GPU")
    programs = {
        "nvidia-smi": _NVIDIA_SMI.format(name=name, capability=capability(arch)),
        "__nvcc_device_query": f"#!/bin/sh\nprintf {arch_number(arch)}\n",
    }
    for program, text in programs.items():
        (folder / program).write_text(text)
        (folder / program).chmod(0o755)
