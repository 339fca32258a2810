"""Kernels whose tables and hovers are as wide and as long as they get."""

from editors.sources import FEW_CELLS, RING, SPILLING_CELLS

# It spills, and its bound is an expression, as in most tiled kernels.
TILED = RING.replace(FEW_CELLS, f"{SPILLING_CELLS} constexpr int kRows = 128, kColumns = 8;").replace(
    "(1024)", "((kRows * kColumns) / 4, 4)"
)

INSTANCES = (4, 8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64)
TEMPLATE = (
    RING.replace(f"{FEW_CELLS}\n", "template <int kCells>")
    .partition("__device__")[0]
    .replace("ring", "wheel")
    + "void run(float *cells) {\n"
    + "".join(f"    wheel<{cells}><<<64, 128>>>(cells, 8);\n" for cells in INSTANCES)
    + "}\n"
)

UNTITLED = "__global__ void {}(float *out) {{ *out = 1; }}"
