"""Picking an architecture or a GPU, and finding it again after a restart."""

import csv
from importlib.resources import files

from programs import SCALE, write
from warpgauge.occupancy.architectures import named_gpu

LAUNCHED = SCALE + "void run(float* p) { scale<<<920, 256>>>(p, 2); }\n"


async def test_a_pick_is_kept_for_its_workspace_until_it_is_taken_back(start, tmp_path):
    file = write(tmp_path, {"é one/k.cu": SCALE, "other/k.cu": SCALE})

    async def restarted(path=file, setting="sm_90"):
        editor = await start(root=path.parent, options={"arch": setting}, experimental={})
        return editor, (await editor.idle(editor.open(path))).arch

    editor, _ = await restarted()
    await editor.command("setArch", arch="RTX 4070")
    assert (await restarted(tmp_path / "other/k.cu"))[1] == "sm_90"
    editor, arch = await restarted()
    assert arch == "sm_89"
    assert {status.arch for status in editor.statuses} <= {None, "sm_89"}
    assert list(file.parent.iterdir()) == [file]

    await editor.command("setArch", arch=None)
    editor, arch = await restarted()
    assert arch == "sm_90"

    await editor.command("setArch", arch="sm_86")
    assert (await restarted(setting="sm_80"))[1] == "sm_80"
    editor, arch = await restarted()
    assert arch == "sm_90"

    await editor.command("setArch", arch="sm_86")
    editor.configure(arch="sm_80")
    assert (await editor.idle(file.as_uri())).arch == "sm_80"
    assert (await restarted())[1] == "sm_90"


async def test_a_pick_that_cannot_be_kept_or_read_harms_nothing(start, tmp_path):
    file = write(tmp_path, {"project/k.cu": SCALE, "blocked": ""})
    editor = await start(root=file.parent, env={"WARPGAUGE_STATE_DIR": str(tmp_path / "blocked")})
    await editor.command("setArch", arch="sm_86")
    assert (await editor.idle(editor.open(file))).arch == "sm_86"
    assert "only until a restart" in editor.client.messages[0].message

    env = {"WARPGAUGE_STATE_DIR": str(tmp_path / "state")}
    await (await start(root=file.parent, env=env)).command("setArch", arch="sm_86")
    [record] = (tmp_path / "state").rglob("*.json")
    record.write_text("[1")
    editor = await start(root=file.parent, env=env)
    assert (await editor.idle(editor.open(file))).arch == "sm_90"


async def test_every_gpu_is_offered_and_waves_are_counted_on_the_one_picked(editor, tmp_path):
    await editor.idle(uri := editor.open(write(tmp_path, {"k.cu": LAUNCHED})))
    assert all(row["arch"].startswith("sm_") for row in await editor.command("listArchs", uri=uri))
    offered = [row["arch"] for row in await editor.command("listArchs", uri=uri, gpus=True) if "gpu" in row]
    known = csv.DictReader((files("warpgauge.occupancy") / "gpus.csv").read_text().splitlines())
    assert sorted(offered) == sorted(row["name"] for row in known)
    assert [named_gpu(name).name for name in offered] == offered

    for name, waves in (("RTX 4070", "3.33 on RTX 4070 (46 SMs"), ("L4", "2.64 on L4 (58 SMs")):
        await editor.command("setArch", arch=name)
        await editor.idle(uri)
        assert waves in await editor.hover(uri, 4)
        rows = await editor.command("listArchs", uri=uri, gpus=True)
        assert [row["arch"] for row in rows if row["current"]] == ["sm_89", name]
