import sys
import time

import pytest

from project.builds.setup_py.scripts import FIRST_LINE, IMPORTS, SETUP, read, texts, write_project

pytestmark = pytest.mark.quick
MANY_IMPORTS = "".join(
    f"try:\n  import m{n}; has_{n} = 1\nexcept ImportError:\n  has_{n} = 0\n" for n in range(20)
)


def install_torch(prefix, version, source):
    folder = prefix / "lib/python3.9/site-packages/torch"
    (folder / "utils").mkdir(parents=True)
    (folder / "version.py").write_text(f"__version__ = '{version}'\ncuda: Optional[str] = '12.4'\n")
    (folder / "utils/cpp_extension.py").write_text(source)
    return folder


@pytest.fixture(autouse=True)
def torch(tmp_path, monkeypatch):
    for name in ("TORCH_CUDA_ARCH_LIST", "CC", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    return install_torch(tmp_path / "active", "2.5.1+cu124", "cpp_flag = cpp_flag_prefix + 'c++17'\n")


def command_of(folder, body, files=None):
    return read(
        write_project(folder, "import other; " * ("other" in body) + "pass\n" + body, files)
    ).commands[0]


@pytest.mark.parametrize(
    "body",
    [
        "flags += other.flags()",
        "if not other.a: sources, more = [], [other.extension()]",
        MANY_IMPORTS + "try:\n  import last\nexcept ImportError:\n  flags.append('-G')",
        MANY_IMPORTS + "if has_3 + has_9 == 0: flags.append('-G')",
        "class Builder(BuildExtension):\n  def build_extension(self, ext):\n"
        "    self.compiler.compile = other.compile; super().build_extension(ext)",
        "flags.append(f'-maxrregcount={other.count}')",
        "other.change(flags)",
        "other.change({'a': [flags]})",
        "other.later(lambda: flags.append('-G'))",
        "other.later(flags.append)",
        "[flags, []][other.index].append('-G')",
        "other.change(globals())",
        "exec(other.code)",
        "if other.a:\n  flags.append('-G')",
        "a = b = 0\nif other.a: a = 1\nif other.b: b = 1\nif a + b == 0: flags.append('-G')",
        "def f():\n  if other.a: return\n  flags.append('-G')\nf()",
        "try:\n  import absent\nexcept ImportError:\n  flags.append('-G')",
        "try:\n  subprocess.check_call(['probe'])\nexcept OSError:\n  flags.append('-G')",
        "n = 0\nfor _ in other.items: n += 1\nif n > 3: flags.append('-G')",
        "os.environ['TORCH_CUDA_ARCH_LIST'] = other.archs",
        "os.environ.update(other.settings)",
        "os.environ['NVCC_APPEND_FLAGS'] = '-G'",
        "macros += other.macros",
        "folders += ['a'] if other.a else ['b']",
        "flags += ['-Xcompiler', other.flag]",
        "flags.append('$extra')",
        "match 1:\n  case 1: flags.append('-G')",
        "Builder = other.Builder",
        "class Builder(other.Mixin, BuildExtension): pass",
        "class Builder(BuildExtension):\n  def run(self): other.tune(self); super().run()",
        "class Builder(BuildExtension):\n  def run(self): self.compiler.define_macro('A'); super().run()",
        "class Builder(BuildExtension):\n  def run(self): self.compiler._compile = print; super().run()",
        "from setuptools.command.build_ext import build_ext as Builder",
        "torch.utils.cpp_extension._get_cuda_arch_flags = lambda flags: []",
        "open('src/k.cu', 'w').write('')",
        "if re.match('(a+)+$', 'a' * 50 + 'b'): flags.append('-G')",
        "flags.append('{0.__class__}'.format(1))",
        "for n in range(30):\n  if other.ask(n): print(len(flags))",
    ],
)
def test_what_may_reach_device_code_is_an_unknown(tmp_path, body):
    assert any(not each.macros and not each.is_include_path for each in command_of(tmp_path, body).unknowns)


@pytest.mark.parametrize(
    "body",
    [
        "version = other.version() + subprocess.check_output(['git', 'log']).decode().strip()",
        "print(flags, other.a); other.change(list(flags))",
        "flags += ['--threads', str(os.cpu_count()), f'--threads={other.count}']",
        "if other.a: flags += ['-Xptxas', '-v', '--threads', '4']",
        "if other.a: sources.append('src/sub/b.cu')",
        "sources += other.sources()",
        MANY_IMPORTS,
        "more.append(CUDAExtension('b', ['src/sub/b.cu'], extra_compile_args=other.flags))",
        "if not other.is_fine(): raise SystemExit('no')",
        "class Builder(BuildExtension):\n  def run(self): super().run(); other.copy(self)",
    ],
)
def test_what_cannot_reach_it_is_not(tmp_path, body):
    assert command_of(tmp_path, body).unknowns == ()


@pytest.mark.parametrize(
    ("body", "macros", "is_include_path"),
    [
        ("if other.a: macros.append(('A', 1))", {"A"}, False),
        ("flags.append(f'-DA={other.sha}')", {"A"}, False),
        ("folders.append(other.get_include())", None, True),
        ("flags += ['-I' + each for each in other.folders]", None, True),
    ],
)
def test_an_unknown_says_how_far_it_reaches(tmp_path, body, macros, is_include_path):
    (unknown,) = command_of(tmp_path, body).unknowns
    assert (unknown.macros, unknown.is_include_path) == (macros, is_include_path)
    assert unknown.location.line == FIRST_LINE + 1
    assert "`other." in unknown.what


def test_words_lead_to_their_lines(tmp_path):
    command = command_of(
        tmp_path, "import own\nflags += own.FLAGS\nflags += '-G -w'.split()", {"own.py": "\nFLAGS = ['-O3']"}
    )
    origins = {word.text: word.origin and (word.origin.path, word.origin.line) for word in command.words}
    assert origins["-O3"] == (f"{tmp_path}/own.py", 2)
    assert origins["-G"] == (f"{tmp_path}/setup.py", FIRST_LINE + 3)
    assert origins["--expt-relaxed-constexpr"] is None


def test_the_installed_pytorch_gives_folders_version_and_standard(tmp_path, torch):
    words = texts(
        command_of(
            tmp_path, "flags.append(f'-DV={torch.__version__},{torch.version.cuda},{sys.version_info[1]}')"
        )
    )
    assert {f"-I{torch}/include", "-DV=2.5.1+cu124,12.4,9", "-std=c++17"} <= set(words)


def test_without_pytorch_only_its_headers_are_unknown(tmp_path, monkeypatch):
    command_of(tmp_path / "first", "")  # finds nvcc while it is on PATH
    for name in ("VIRTUAL_ENV", "PATH"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    for name in ("prefix", "base_prefix"):
        monkeypatch.setattr(sys, name, str(tmp_path / "empty"))
    command = command_of(tmp_path, "")
    assert [each.is_include_path for each in command.unknowns] == [True]
    assert "-gencode=arch=compute_90,code=sm_90" in texts(command)


def test_nvidia_smi_names_the_gpu(tmp_path):
    query = "nvidia-smi --query-gpu=compute_cap --format=csv,noheader"
    body = f"flags.append('-DG=' + os.popen('{query}').read().strip())"
    assert "-DG=9.0" in texts(command_of(tmp_path, body))


@pytest.mark.parametrize(
    ("condition", "options"),
    [
        ("os.getenv('WG_B', '0') == '1'", ("WG_B=1",)),
        ("os.environ.get('WG_B', 'FALSE') == 'TRUE'", ("WG_B=TRUE",)),
        ("'--extra' in sys.argv", ("--extra",)),
        ("os.getenv('WG_A') and 'WG_B' in os.environ", ("WG_A=1", "WG_B=1")),
    ],
)
def test_options_that_a_file_needs_are_named(tmp_path, condition, options):
    write_project(tmp_path, f"if {condition}: sources.append('src/sub/b.cu')")
    assert read(tmp_path, "src/sub/b.cu").commands[0].needed_options == options
    assert read(tmp_path).commands[0].needed_options == ()


def test_a_file_that_is_not_listed_has_an_obstacle_only_if_it_may_be(tmp_path):
    assert read(write_project(tmp_path / "a", ""), "src/sub/b.cu").obstacle is None
    reading = read(write_project(tmp_path / "b", "import other; sources += other.find()"), "src/sub/b.cu")
    assert (reading.commands, reading.obstacle.what) == ((), "takes sources from `other.find()`")


@pytest.mark.parametrize(
    "body",
    [
        "while True: pass",
        "def f(): f()\nf()",
        "a = 'x' * 10**12",
        "a = 'x'\nwhile True: a += a",
        "a = [1]\nwhile True: a += a",
        "a = 9\nwhile True: a **= a",
        "a = (1,)\nfor _ in range(99): a = (a, a)\n{a}",
        "a = []; a.append(a); str(a)",
        "sum(range(10**12))",
        "'x'.ljust(10**12)",
        "import itertools; list(itertools.product(range(99), repeat=20))",
        "for each in sources: sources.append(each)",
        "(" * 500,
        "print 'two'",
        "raise RuntimeError",
    ],
)
def test_a_bomb_or_a_broken_script_is_an_obstacle_quickly(tmp_path, body):
    started = time.process_time()
    reading = read(write_project(tmp_path, body))
    assert reading.obstacle and not reading.commands
    assert time.process_time() - started < 2


def test_nothing_runs_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    body = """
        import own
        open('a', 'w').write('a'); Path('b').write_text('b'); os.makedirs('c'); os.system('touch d')
        eval("open('e', 'w')"); __import__('os').mkdir('f'); os.remove('VERSION')
        """
    before = set(write_project(tmp_path, body, {"own.py": "open('g', 'w')"}).rglob("*"))
    assert read(tmp_path).commands
    assert set(tmp_path.rglob("*")) == before


def test_line_ends_and_a_byte_order_mark_change_nothing(tmp_path):
    plain = read(write_project(tmp_path, "flags.append('-G')"))
    script = "\ufeff" + f"{IMPORTS}flags.append('-G'){SETUP}".replace("\n", "\r\n")
    assert read(write_project(tmp_path, "", {"setup.py": script})) == plain


def test_a_new_file_is_seen(tmp_path):
    write_project(tmp_path, "sources = glob.glob('src/*.cu')")
    assert not read(tmp_path, "src/new.cu").commands
    (tmp_path / "src/new.cu").touch()
    assert read(tmp_path, "src/new.cu").commands


@pytest.mark.parametrize(
    ("script", "is_obstacle"),
    [
        ("from skbuild import setup; setup(cmake_args=['-DCUDA=ON'])", True),
        ("import os, setuptools; os.system('nvcc -G -c src/k.cu'); setuptools.setup()", True),
        ("from skbuild import setup; setup(name='plain')", False),
    ],
)
def test_another_way_to_build_cuda_is_an_obstacle(tmp_path, script, is_obstacle):
    assert bool(read(write_project(tmp_path, "", {"setup.py": script})).obstacle) == is_obstacle
