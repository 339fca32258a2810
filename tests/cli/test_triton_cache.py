"""Which entries of Triton's cache count as current, with the oldest and the newest Triton that we claim."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from builds_asked import TORCH_PYTHON
from programs import write

OLDEST, NEWEST = "3.0.0", "3.9.0"
TRITONS = Path(__file__).parents[2] / ".tools/triton"
# Each job is what one run of a program does. Its modules are forgotten afterwards.
COMPILE = """
import json, os, sys, triton
from triton.backends.compiler import GPUTarget
sys.dont_write_bytecode = True  # Python would miss an edit that keeps the size, within one second
for job in json.loads(sys.argv[1]):
    folder, known = job["folder"], set(sys.modules)
    sys.path.insert(0, folder)
    module = __import__(job.get("module", "k"), fromlist=["*"])
    exec(job.get("after_import", ""))
    name = next(each for each in vars(module) if each.startswith("kernel"))
    function, constants = getattr(module, name), eval(job.get("constants", "{}"), vars(module))
    function = function if isinstance(function, triton.JITFunction) else function.fn
    types = {"x": job.get("type", "*fp32")}
    if triton.__version__ != "3.0.0":
        types |= dict.fromkeys(constants, "constexpr")
    source = triton.compiler.ASTSource(function, types, constants)
    made = triton.compile(source, GPUTarget("cuda", job.get("arch", 90), 32))
    print(os.path.dirname(made.metadata_group[name + ".cubin"]) if hasattr(made, "metadata_group") else "")
    sys.path.remove(folder)
    for each in set(sys.modules) - known:
        if folder in str(getattr(sys.modules[each], "__spec__", "")):
            del sys.modules[each]
"""
START = "import os, sys, triton\nimport triton.language as tl\n"
SIZES = START + "WIDTH = tl.constexpr(256)\nOTHER = 1\n"
HELPER = START + "SCALE = tl.constexpr(256)\n@triton.jit\ndef helper(v):\n    return v * SCALE\n"
CONFIGS = '@triton.autotune([triton.Config({"B": 128}), triton.Config({"B": 256})], [], do_bench=print)'
# What each mark of a variant says.
MARKS = {
    "stale": "has changed since Triton compiled this",
    "undated": "may be of other code",
    "unused": "may be unused",
    "borrowed": "the same function in",
    "unknown": "may have had another value",
}


def kernel(above="", width="WIDTH", value="v / tl.sum(v, 0)", parameters="", below=""):
    return f"""{START}{above}
@triton.jit
def kernel(x{parameters}):
    i = tl.arange(0, {width})
    v = tl.load(x + i)
    tl.store(x + i, {value})
{below}
"""


def tiled(above="", below=""):
    return kernel(above, "B", parameters=", B: tl.constexpr", below=below)


def launch(arguments, above=""):
    return tiled(above, f"def run(x, size=256):\n    kernel[(1,)](x, {arguments})")


def edit(path, old="256", new="512"):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def compile_with(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))

    def compile_jobs(version, *jobs, before="", **environment):
        """Returns the folder of each job's entry."""
        jobs = [job | {"folder": str(tmp_path / job.get("folder", ""))} for job in jobs or [{}]]
        environment = os.environ | {"PYTHONPATH": str(TRITONS / version), **environment}
        argv = [TORCH_PYTHON, "-W", "ignore", "-c", before + COMPILE, json.dumps(jobs)]
        done = subprocess.run(argv, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return list(map(Path, done.stdout.split("\n")[:-1]))

    return compile_jobs


def mark_of(variant):
    if variant["accuracy"] == "exact":
        return "exact"
    return next(mark for mark, words in MARKS.items() if words in variant["caveat"])


@pytest.fixture
def marks(run_json, tmp_path):
    def marks_by_folder(*files):
        kernels = run_json("check", *files)["kernels"]
        return {
            file.partition("/")[0]: " ".join(
                sorted(mark_of(each) for each in kernels if each["path"] == str(tmp_path / file))
            )
            for file in files
        }

    return marks_by_folder


IMPORTED = kernel("from sizes import WIDTH")
# The files, of which the last is edited, and the marks: after a run, after the edit, after another run.
FOLLOWED, UNKNOWN, KEPT = ("exact", "stale", "exact"), ("unknown", "stale", "unknown"), ("exact",) * 3
RELAUNCHED = "exact", "unused", "exact"
CASES = {
    "body": ({"k.py": kernel(width="256")}, FOLLOWED),
    "constant": ({"k.py": kernel("N = 256\nWIDTH: tl.constexpr = tl.constexpr(2 * N)")}, FOLLOWED),
    "branch": (
        {"k.py": kernel("N = 256\nWIDTH = tl.constexpr(32)\nif N > 300: WIDTH = tl.constexpr(64)")},
        FOLLOWED,
    ),
    "imported": ({"k.py": IMPORTED, "sizes.py": SIZES}, FOLLOWED),
    "star": ({"k.py": kernel("WIDTH = tl.constexpr(64)\nfrom sizes import *"), "sizes.py": SIZES}, FOLLOWED),
    "attribute": ({"k.py": kernel("import sizes as s\nWIDTH = s.WIDTH"), "sizes.py": SIZES}, FOLLOWED),
    "passed_on": (
        {"k.py": IMPORTED, "sizes/__init__.py": "from .all import WIDTH\n", "sizes/all.py": SIZES},
        FOLLOWED,
    ),
    "helper": ({"k.py": kernel("from lib import helper", "64", "helper(v)"), "lib.py": HELPER}, FOLLOWED),
    "é [a]": ({"k.py": "\ufeff" + IMPORTED.replace("\n", "\r\n"), "sizes.py": SIZES}, FOLLOWED),
    "environment": ({"k.py": kernel('WIDTH = tl.constexpr(int(os.getenv("W", 256)))')}, UNKNOWN),
    "dict": ({"k.py": kernel('SIZES = {"w": 256}\nWIDTH = tl.constexpr(SIZES["w"])')}, UNKNOWN),
    "patched": (
        {
            "k.py": kernel("import sizes\nsizes.OTHER = 64\nWIDTH = tl.constexpr(sizes.OTHER)"),
            "sizes.py": SIZES,
        },
        ("unknown",) * 3,
    ),
    "path": ({"k.py": kernel('sys.path.append("a")\nfrom sizes import WIDTH'), "sizes.py": SIZES}, UNKNOWN),
    "host_code": ({"k.py": kernel(width="64", below="def show(v=256):\n    i = print(v)")}, KEPT),
    "unused_constant": ({"k.py": kernel("from sizes import WIDTH", "64"), "sizes.py": SIZES}, KEPT),
    "launch": ({"k.py": launch("B=N", "N = 256").replace("size=256", "")}, RELAUNCHED),
    "imported_launch": ({"k.py": launch("N", "from sizes import N"), "sizes.py": "N = 256"}, RELAUNCHED),
    "launch_by_size": ({"k.py": launch("B=size", "N = 256")}, ("exact", "unused", "exact unused")),
}


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_an_entry_is_exact_only_while_all_that_it_was_made_from_is_the_same(
    tmp_path, compile_with, marks, version
):
    # Before 3.5, Triton itself goes on using an entry when only a constant has changed.
    again = {"TRITON_ALWAYS_COMPILE": "1"} if version == OLDEST else {}
    for number, (name, (files, _)) in enumerate(CASES.items()):
        write(
            tmp_path / name, {file: text.replace("kernel", f"kernel{number}") for file, text in files.items()}
        )
    jobs = [{"folder": name, "constants": '{"B": N}' if "launch" in name else "{}"} for name in CASES]
    paths, edited = [f"{name}/k.py" for name in CASES], [tmp_path / n / [*CASES[n][0]][-1] for n in CASES]
    compile_with(version, *jobs)
    seen = [marks(*paths)]
    for path in edited:
        edit(path)
    seen.append(marks(*paths))
    for path in edited:
        edit(path, "512", "256")
    assert marks(*paths) == seen[0]
    for path in edited:
        edit(path)
    compile_with(version, *jobs, **again)
    seen.append(marks(*paths))
    assert {name: tuple(each[name] for each in seen) for name in CASES} == {n: CASES[n][1] for n in CASES}


def test_a_budget_judges_only_the_present_code(run_json, tmp_path, compile_with):
    def codes(status):
        return [each["code"] for each in run_json("check", "k.py", status=status)["diagnostics"]]

    budget = '[[budgets]]\nkernel = "kernel"\nmax_registers = 40\n'
    path = write(tmp_path, {"k.py": kernel(width="16384"), "warpgauge.toml": budget})
    assert codes(0) == ["not-checked"]
    compile_with(NEWEST)
    assert codes(1) == ["over-budget"]
    edit(path, "16384", "256")
    assert codes(0) == ["not-checked"]
    compile_with(NEWEST)
    assert codes(0) == []


def test_an_edit_that_came_before_the_first_look_is_marked(tmp_path, compile_with, marks):
    names = "constant", "older_file", "copied_cache", "while_running", "notebook", "run_again", "other_type"
    for name in names:
        write(tmp_path / name, {"k.py": IMPORTED.replace("kernel", f"kernel_{name}"), "sizes.py": SIZES})
    write(tmp_path, {"old.py": SIZES.replace("256", "512")})
    rewrite = (
        "from pathlib import Path; p = Path(folder, {!r}); p.write_text(p.read_text().replace({!r}, {!r}))"
    )
    rewrite += "; import time; time.sleep(0.05)"
    jobs = {name: {"folder": name} for name in names}
    jobs["while_running"]["after_import"] = rewrite.format("k.py", "    v = ", "    pass; v = 1 + ")
    jobs["notebook"]["after_import"] = "import compileall; compileall.compile_dir(folder, quiet=1); "
    jobs["notebook"]["after_import"] += "import time; time.sleep(0.05); " + rewrite.format(
        "sizes.py", "256", "512"
    )
    entries = dict(zip(names, compile_with(NEWEST, *jobs.values()), strict=True))
    edit(tmp_path / "constant/sizes.py")
    os.replace(tmp_path / "old.py", tmp_path / "older_file/sizes.py")
    edit(tmp_path / "copied_cache/sizes.py")
    for file in entries["copied_cache"].iterdir():
        file.touch()
    edit(tmp_path / "run_again/sizes.py")
    edit(tmp_path / "other_type/sizes.py", "OTHER = 1", "OTHER = 2")
    compile_with(NEWEST, jobs["run_again"], jobs["other_type"] | {"type": "*fp16"})
    expected = dict.fromkeys(names, "undated") | {"run_again": "exact", "other_type": "exact undated"}
    assert marks(*(f"{name}/k.py" for name in names)) == expected


def test_configs_and_functions_that_are_arguments_count(tmp_path, compile_with, marks):
    given = kernel("from lib import helper", "64", "F(v)", ", F: tl.constexpr")
    write(tmp_path, {"tuned/k.py": tiled(CONFIGS), "given/k.py": given, "given/lib.py": HELPER})
    jobs = [{"folder": "tuned", "constants": f'{{"B": {size}}}'} for size in (128, 2048)]
    compile_with(NEWEST, *jobs, {"folder": "given", "constants": '{"F": helper}'})
    assert marks("tuned/k.py", "given/k.py") == {"tuned": "exact exact", "given": "exact"}
    edit(tmp_path / "tuned/k.py", "})]", '}), triton.Config({"B": 64})]')
    edit(tmp_path / "given/lib.py")
    assert marks("tuned/k.py", "given/k.py") == {"tuned": "exact exact", "given": "stale"}
    edit(tmp_path / "tuned/k.py")
    assert marks("tuned/k.py") == {"tuned": "unused unused"}


def test_a_twin_has_the_figures_only_of_the_same_code(tmp_path, compile_with, marks):
    twins = {
        "first": (IMPORTED, SIZES, "exact"),
        "copy": (IMPORTED, SIZES, "exact"),
        "other_constant": (IMPORTED, SIZES.replace("256", "512"), ""),
        "other_body": (IMPORTED.replace("v / ", "v * "), SIZES, ""),
        "other_program": (IMPORTED + "kernel[(1,)](None, num_warps=8)\n", SIZES, "borrowed"),
    }
    for name, (text, sizes, _) in twins.items():
        write(tmp_path / name, {"k.py": text, "sizes.py": sizes})
    compile_with(NEWEST, {"folder": "first"})
    assert marks(*(f"{name}/k.py" for name in twins)) == {name: each[2] for name, each in twins.items()}
    (tmp_path / "first").rename(tmp_path / "renamed")
    assert marks("renamed/k.py") == {"renamed": "exact"}


def test_two_functions_of_one_name_keep_their_own_figures(run_json, tmp_path, compile_with):
    write(tmp_path, {"k.py": kernel(width="64") + kernel(width="128")})
    compile_with(NEWEST)
    answer = run_json("check", "k.py")
    assert [[each["line"] for each in answer[key]] for key in ("kernels", "not_instantiated")] == [[14], [5]]


DAMAGE = {
    "cut_short": ("cubin", lambda file: os.truncate(file, 900)),
    "huge": ("cubin", lambda file: os.truncate(file, 6 * 2**30)),
    "missing": ("cubin", os.remove),
    "pipe": ("cubin", lambda file: (os.remove(file), os.mkfifo(file))),
    "no_json": ("json", os.remove),
    "not_json": ("json", lambda file: file.write_text("{")),
    "no_warps": ("json", lambda file: edit(file, '"num_warps": 4', '"num_warps": 0')),
}


def test_a_damaged_entry_is_named_and_costs_the_others_nothing(run_json, tmp_path, compile_with):
    for name in DAMAGE:
        write(tmp_path / name, {"k.py": tiled().replace("kernel", f"kernel_{name}")})
    jobs = ({"folder": name, "constants": f'{{"B": {size}}}'} for name in DAMAGE for size in (64, 128))
    entries = dict(zip(DAMAGE, compile_with(NEWEST, *jobs)[::2], strict=True))
    for name, (suffix, damage) in DAMAGE.items():
        damage(entries[name] / f"kernel_{name}.{suffix}")
    answer = run_json("check", *(f"{name}/k.py" for name in DAMAGE))
    assert [mark_of(each) for each in answer["kernels"]] == ["exact"] * len(DAMAGE)
    for finding, entry in zip(answer["diagnostics"], entries.values(), strict=True):
        assert (finding["code"], finding["line"]) == ("not-checked", 5) and str(entry) in finding["details"][
            0
        ]


def test_figures_are_of_the_architecture_that_was_asked_for(run_json, tmp_path, compile_with):
    def shown(*words):
        answer = run_json("check", "k.py", *words)
        codes = [each["code"] for each in answer["diagnostics"]]
        return [f"{each['arch']} {mark_of(each)}" for each in answer["kernels"]] + codes

    path = write(tmp_path, {"k.py": kernel(width="256")})
    compile_with(NEWEST, {"arch": 90})
    assert shown("--arch", "sm_89") == ["not-checked"]
    assert shown("--arch", "H100", "--arch", "sm_89") == ["sm_90 exact", "not-checked"]
    edit(path)
    compile_with(NEWEST, {"arch": 89})
    assert (shown(), shown("--arch", "H100")) == (["sm_89 exact"], ["sm_90 stale"])


def test_figures_are_of_the_triton_that_ran_last_and_is_still_installed(run_json, tmp_path, compile_with):
    def shown():
        answer = run_json("check", "k.py")
        return [each["compiler"] for each in answer["compilations"]] + list(map(mark_of, answer["kernels"]))

    write(tmp_path, {"k.py": kernel(width="8192")})
    (installed := tmp_path / "site-packages").symlink_to(TRITONS / OLDEST)
    compile_with(OLDEST, PYTHONPATH=str(installed))
    assert shown() == [OLDEST, "exact"]
    installed.unlink()
    assert shown()[1:] == ["undated"]
    installed.symlink_to(TRITONS / NEWEST)
    assert shown()[1:] == ["stale"]
    installed.unlink()
    installed.symlink_to(TRITONS / OLDEST)
    compile_with(NEWEST)
    assert shown() == [NEWEST, "exact"]


@pytest.mark.parametrize("variable", ["TORCHINDUCTOR_CACHE_DIR", "TMPDIR"])
def test_the_cache_of_torch_compile_is_read(tmp_path, monkeypatch, compile_with, marks, variable):
    write(tmp_path, {"own/k.py": IMPORTED, "own/sizes.py": SIZES})
    monkeypatch.delenv("TRITON_CACHE_DIR")
    monkeypatch.setenv("TRITON_HOME", str(tmp_path))
    monkeypatch.setenv(variable, str(tmp_path))
    # PyTorch's own code names the folder. It needs only one small module, which spares the slow import.
    moved = """import os, runpy, site, sys, types
torch = site.getsitepackages()[0] + "/torch"
sys.modules["torch._environment"] = types.SimpleNamespace(is_fbcode=bool)
inductor = runpy.run_path(torch + "/_inductor/runtime/cache_dir_utils.py")
os.environ["TRITON_CACHE_DIR"] = inductor["triton_cache_dir"](0)
"""
    # A kernel that is called inside compiled code is copied into a file of Inductor's, with its constants.
    write(tmp_path, {"generated/k.py": kernel("\nWIDTH = tl.constexpr(256)")})
    compile_with(NEWEST, {"folder": "generated"}, before=moved)
    assert marks("own/k.py") == {"own": "borrowed"}
    compile_with(NEWEST, {"folder": "own"}, before=moved)
    assert marks("own/k.py") == {"own": "exact"}
    assert not (tmp_path / ".triton").exists()
