"""Which GPU is chosen, and what users see when there is none."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from programs import SCALE, write
from warpgauge.gpu.devices import Device, NoGpu, device_number, visible
from warpgauge.gpu.readiness import require_driver
from warpgauge.model import Gpu

HIDDEN = {"CUDA_VISIBLE_DEVICES": ""}
ON_THE_BUS = [
    Device(Gpu("a", "sm_75", 40), "GPU-aa11", speed=1),
    Device(Gpu("b", "sm_90", 132), "GPU-bb22", speed=9),
    Device(Gpu("c", "sm_86", 84), "GPU-bb33", speed=5),
]


@pytest.mark.parametrize(
    ("listed", "order", "names"),
    [
        (None, "", "bac"),
        (None, "PCI_BUS_ID", "abc"),
        ("2,0", "", "cb"),
        ("2, 0", "PCI_BUS_ID", "ca"),
        ("GPU-bb3,GPU-a", "", "ca"),
        ("1,7,0", "", "a"),
        ("GPU-bb", "", ""),
        ("0,0", "", ""),
        ("-1", "", ""),
        ("", "", ""),
    ],
)
def test_devices_are_counted_as_cuda_counts_them(listed, order, names):
    environment = {"CUDA_DEVICE_ORDER": order} | ({} if listed is None else {"CUDA_VISIBLE_DEVICES": listed})
    assert "".join(device.gpu.name for device in visible(ON_THE_BUS, environment)) == names


@pytest.mark.parametrize("setting", ["off", "first", "-1", "²", ""])
def test_a_setting_that_names_no_gpu_says_so(setting):
    with pytest.raises(NoGpu, match="the setting gpu"):
        device_number(setting)


def test_only_a_driver_of_an_older_major_version_is_too_old():
    require_driver((13, 0), (13, 2))
    with pytest.raises(NoGpu, match=r"update the driver, or .* CUDA 12 toolkit"):
        require_driver((12, 9), (13, 0))


def test_the_commands_exit_2_with_the_cause(cli, tmp_path):
    file = write(tmp_path, {"k.cu": "// warpgauge: bench(out = float[64], factor = 2) threads(64)\n" + SCALE})
    for words in (["verify", file], ["bench", file, "--kernel", "scale"]):
        done = cli(*words, **HIDDEN)
        assert (done.returncode, done.stdout) == (2, "") and "GPU" in done.stderr
    assert "gpu is off" in cli("verify", file, "--set", 'gpu="off"').stderr


def test_doctor_names_the_gpu_as_missing_and_passes(cli):
    done = cli("doctor", "--format", "json", **HIDDEN)
    assert done.returncode == 0
    assert [part["status"] for part in done.json["parts"] if part["name"] == "GPU"] == ["missing"]


async def test_the_server_says_nothing_until_asked(start, tmp_path):
    editor = await start(HIDDEN, arch="sm_90")
    uri = editor.open(file := write(tmp_path, {"k.cu": SCALE}))
    editor.save(file)
    assert "✓" not in (await editor.settled_hints(uri))[1]
    assert "verified" not in await editor.hover(uri, 1)
    lenses = await editor.client.text_document_code_lens_async(
        types.CodeLensParams(types.TextDocumentIdentifier(uri))
    )
    assert not {"warpgauge.verify", "warpgauge.bench"} & {lens.command.command for lens in lenses}
    assert (editor.codes(uri), editor.client.messages) == ([], [])
    with pytest.raises(JsonRpcException, match="GPU"):
        await editor.command("verify", uri=uri)


async def test_the_code_action_writes_a_comment_that_fits_the_kernel(start, tmp_path):
    editor = await start(HIDDEN, arch="sm_90")
    source = (
        "template <typename T>\n__global__ void axpy(int n, T a, const T* x) {}\n"
        "template __global__ void axpy(int, double, const double*);\n"
    )
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": source})))

    async def actions(line):
        place = types.Range(types.Position(line, 0), types.Position(line, 0))
        params = types.CodeActionParams(types.TextDocumentIdentifier(uri), place, types.CodeActionContext([]))
        return [
            a for a in await editor.client.text_document_code_action_async(params) if "benchmark" in a.title
        ]

    (edit,) = (await actions(1))[0].edit.changes[uri]
    assert edit.range.start.line == 0
    assert edit.new_text == "// warpgauge: bench(n = 1 << 22, a = 1.0, x = double[n] random) threads(n)\n"
    editor.change(uri, edit.new_text + source)
    assert await actions(2) == []
    with pytest.raises(JsonRpcException, match="GPU"):  # the arguments are checked first
        await editor.command("bench", uri=uri, line=2)
