import os

import pytest

from programs import figures, plain_nvcc, write
from projects import SIZED, analyze

pytestmark = pytest.mark.quick


def test_unsaved_text_finds_the_header_beside_it(tmp_path):
    files = {"src/k.cu": "", "src/size.h": "#define CELLS 72", "inc/size.h": "#define CELLS 8"}
    report = analyze(write(tmp_path, files), text='#include "size.h"\n' + SIZED, flags=[f"-I{tmp_path}/inc"])
    assert report.kernels[0].registers == 80


SMALL, BIG = "#define CELLS 8\n", "#define CELLS 64\n"


def assert_as_nvcc(path, *flags):
    report = analyze(path, flags=flags)
    assert figures(report) == plain_nvcc(path, *flags) and report.kernels
    assert [each.code for each in report.diagnostics] == []
    return report.kernels[0].registers


@pytest.mark.parametrize(
    "opening",
    [
        "#define CELLS \\\n  /* first line,\n   * second line */ \\\n  64\n",
        "#if 1 /* one,\n two */ && defined(SMALL)\n#define CELLS 8\n#else\n#define CELLS 64\n#endif\n",
        BIG + "// C:\\tmp\\ \n#undef CELLS\n",
        BIG + "#define S(line) \\\n  #line\nconst char* s = S(3);\n",
        "#include <cuda//std/cstdint>\n" + BIG,
        'constexpr char raw[] = R"(\n#line 5\n#include "k.cu"  \n// x\n)";\n'
        "#define CELLS (sizeof raw > 30 ? 64 : 8)\n",
        "#if __INCLUDE_LEVEL__ == 0\n" + BIG + "#endif\n",
        "#line /* one\n two */ 100\n" + BIG,
    ],
)
def test_valid_source_keeps_its_meaning(tmp_path, opening):
    assert assert_as_nvcc(write(tmp_path, {"k.cu": opening + SIZED})) == 72


@pytest.mark.parametrize("folder", ['q"x', "back\\slash"])
def test_any_folder_name(tmp_path, folder, monkeypatch):
    path = write(tmp_path / folder, {"k.cu": '#include "p.h"\n' + SIZED, "p.h": BIG})
    [kernel] = analyze(path).kernels
    assert (kernel.registers, kernel.path, kernel.line) == (72, str(path), 2)


def test_a_comment_that_joins_two_lines_is_part_of_the_key(tmp_path):
    path = write(tmp_path, {"k.cu": "#if 1 /*\n*/ && 0\n#define CELLS 8\n#else\n" + BIG + "#endif\n" + SIZED})
    assert assert_as_nvcc(path) == 72
    assert analyze(path, text=path.read_text().replace("/*\n*/", "    \n  ")).diagnostics


def test_a_computed_include_looks_beside_the_file_first(tmp_path):
    files = {"src/k.cu": '#define CONFIG "p.h"\n#include CONFIG\n' + SIZED, "src/p.h": BIG, "inc/p.h": SMALL}
    path = write(tmp_path, files)
    assert assert_as_nvcc(path, f"-I{tmp_path}/inc") == 72
    (tmp_path / "src/p.h").unlink()
    assert assert_as_nvcc(path, f"-I{tmp_path}/inc") < 72
    write(tmp_path, {"src/p.h": BIG})
    assert assert_as_nvcc(path, f"-I{tmp_path}/inc") == 72


def test_has_include_in_a_system_header(tmp_path):
    library = '#if __has_include("user.h")\n#include "user.h"\n#else\n' + SMALL + "#endif\n"
    path = write(tmp_path, {"k.cu": "#include <lib.h>\n" + SIZED, "lib/lib.h": library})
    assert assert_as_nvcc(path, f"-isystem={tmp_path}/lib") < 72
    write(tmp_path, {"lib/user.h": BIG})
    assert assert_as_nvcc(path, f"-isystem={tmp_path}/lib") == 72


def test_a_header_of_the_users_that_shadows_one_that_the_toolkit_includes(tmp_path):
    path = write(tmp_path, {"k.cu": "#ifndef CELLS\n" + SMALL + "#endif\n" + SIZED, "inc/other.h": ""})
    assert assert_as_nvcc(path, f"-I{tmp_path}/inc") < 72
    write(tmp_path, {"inc/limits.h": "#include_next <limits.h>\n" + BIG})
    assert assert_as_nvcc(path, f"-I{tmp_path}/inc") == 72


def test_with_the_cache_off_nothing_is_read_or_written(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPGAUGE_CACHE_DIR", str(tmp_path / "cache"))
    path = write(tmp_path, {"k.cu": BIG + SIZED})
    analyze(path)
    entries = sorted((tmp_path / "cache").rglob("*"))
    for entry in entries:
        os.utime(entry, (0, 0))  # a read renews an entry's time
    assert analyze(path, cache_mb=0).kernels and analyze(path, text=SMALL + SIZED, cache_mb=0).kernels
    assert {each: each.stat().st_mtime for each in (tmp_path / "cache").rglob("*")} == dict.fromkeys(
        entries, 0
    )


def test_an_unclosed_quote_hides_no_later_edit(tmp_path):
    prose = "#if 0\nDon't build src/*.cu\n#endif\n"
    assert assert_as_nvcc(write(tmp_path, {"k.cu": prose + SMALL + SIZED})) < 72
    assert assert_as_nvcc(write(tmp_path, {"k.cu": prose + BIG + SIZED})) == 72


def test_a_file_that_includes_itself(tmp_path):
    text = "#ifndef CELLS\n" + BIG + "#include __FILE__\n#else\n" + SIZED + "#endif\n"
    assert assert_as_nvcc(write(tmp_path, {"k.cu": text})) == 72


@pytest.mark.parametrize(
    "opening",
    [
        '#include /* note */ "p.h"\n',
        '#include \\\n "p.h"\n',
        "#define S(x) #x\n#define H(x) S(x.h)\n#if __has_include(H(p))\n#include H(p)\n#endif\n",
    ],
)
def test_a_new_header_is_seen_however_its_include_is_written(tmp_path, opening):
    files = {"k.cu": opening + "#ifndef CELLS\n" + SMALL + "#endif\n" + SIZED}
    path = write(tmp_path, files | {"inc/other.h" if "H(p)" in opening else "inc/p.h": SMALL})
    assert assert_as_nvcc(path, f"-I{tmp_path}/inc") < 72
    write(tmp_path, {"p.h": BIG})
    assert assert_as_nvcc(path, f"-I{tmp_path}/inc") == 72
