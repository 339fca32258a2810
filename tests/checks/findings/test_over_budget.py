from programs import PROGRAMS, write
from reports import said

BUDGETS = """
[[budgets]]
kernel = "relax"
max_registers = 64
max_spill_bytes = 0

[[budgets]]
kernel = "relax<64>"
min_occupancy = 0.44  # as shown; it is 0.4375

[[budgets]]
kernel = "rel*<8>"
arch = "A100"
max_registers = 1

[[budgets]]
kernel = "rleax"
max_registers = 1
"""


def test_budgets(run_json, tmp_path):
    write(tmp_path, {"k.cu": (PROGRAMS / "templates.cu").read_text(), "warpgauge.toml": BUDGETS})
    result = run_json("check", ".", "--arch", "sm_90", status=1)
    [finding] = [each for each in result["diagnostics"] if each["code"] == "over-budget"]
    assert (finding["line"], finding["severity"]) == (4, "error")
    for words in ("relax<272>", "255 registers, and max_registers is 64", "364 bytes of spills", "1 more"):
        assert words in said(finding)
    assert result["notes"] == ["The budget for 'rleax' fits none of these kernels."]
    write(tmp_path, {"warpgauge.toml": BUDGETS.replace("0.44", "0.45").replace("A100", "H100")})
    result = run_json("check", ".", "--arch", "sm_90", status=1)
    assert [each["code"] for each in result["diagnostics"]].count("over-budget") == 3
