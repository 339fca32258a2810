#!/usr/bin/env bash
# Records what one nvcc prints for a few of the cases, in toolkits/VERSION.
set -euo pipefail
nvcc=$1
data=$(cd "$(dirname "$0")" && pwd)
out=$data/toolkits/$("$nvcc" --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir -p "$out"
cp "$data"/../cases/programs/{callee_spill,rdc/kernel,rdc/material}.cu "$work"
cd "$work"
"$nvcc" -ptx -arch=sm_90 -lineinfo callee_spill.cu -o - | sed "s|$work|/src|" >"$out/callee_spill.ptx"
"$nvcc" -cubin -arch=sm_90 -Xptxas -v callee_spill.cu 2>"$out/callee_spill.log"
"$nvcc" -cubin -arch=sm_90 -rdc=true -Xptxas -v kernel.cu 2>"$out/kernel.log"
"$nvcc" -cubin -arch=sm_90 -rdc=true material.cu
"$(dirname "$nvcc")/nvlink" -v -arch=sm_90 kernel.cubin material.cubin -o linked.cubin 2>"$out/link.log"
