"""The reader's commands equal those of real setuptools and PyTorch, word for word."""

import random

import pytest

from project.builds.setup_py.scripts import TORCH, comparable, read, real_commands, texts, write_project

HELPERS = {
    "tools/__init__.py": "",
    "tools/base.py": "LEVEL = 2\n",
    "tools/flags.py": "from .base import *\ndef level(): return f'-O{LEVEL}'\n",
    "about.py": "__version__ = '4.5'\n",
}
SCRIPTS = {
    "bare": "",
    "macros": "macros += [('A', None), ('B', '2'), ('C', 3), ('D', '\"a b\"')]",
    "folders": "folders.append(Path('src').resolve())",
    "any flag with arch": "flags += ['-Xcompiler', '-march=native', '-std=c++17']",
    "long standard": "flags += ['--std=c++17', ' -O2 ']",
    "named architectures": "os.environ['TORCH_CUDA_ARCH_LIST'] = 'Ampere 9.0a;12.0+PTX'",
    "host compiler": "os.environ.setdefault('CC', 'gcc')",
    "no ninja": "Builder = BuildExtension.with_options(use_ninja=False); folders += ['src']",
    "globs": """
        sources = glob.glob('src/**/*.cu', recursive=True)
        flags += ['-DF_' + p.stem for p in sorted(Path(__file__).parent.rglob('*.c*'))]
        for top, below, names in os.walk('src'):
            below[:] = [each for each in below if each != 'sub']
            flags.extend('-DW_' + os.path.splitext(name)[0] for name in sorted(names))
        """,
    "several extensions": """
        more.append(CUDAExtension('b', ['src/sub/b.cu', 'src/host.cpp'], extra_compile_args=['-O2'],
                                  py_limited_api=True, undef_macros=['NDEBUG'], include_dirs=folders))
        """,
    "nvcc's version": """
        from packaging.version import Version, parse
        said = subprocess.check_output([CUDA_HOME + '/bin/nvcc', '-V'], universal_newlines=True).split()
        found = parse(said[said.index('release') + 1].split(',')[0])
        nvcc = os.path.join(CUDA_HOME, 'bin', 'nvcc')
        done = subprocess.run(nvcc + ' --version', shell=True, capture_output=True)
        full = re.search(r'V(\\d+)\\.(\\d+)\\.(\\S+)', done.stdout.decode()).group(3)
        flags += [f'-DV={found.major},{found >= Version("11.8")},{found < Version("12.0rc1")},{full}']
        """,
    "PyTorch's queries": """
        major, minor = torch.cuda.get_device_capability()
        flags += ['-gencode', 'arch=compute_{0}{1},code=sm_{0}{1}'.format(major, minor)]
        flags += ['-DT=%s%s%s' % (torch.__version__ >= (2, 2), torch.__version__ < '2.9', torch.version.hip)]
        """,
    "PyTorch's own flags": """
        from torch.utils import cpp_extension
        for each in ['-D__CUDA_NO_HALF_OPERATORS__', '-DABSENT']:
            try:
                cpp_extension.COMMON_NVCC_FLAGS.remove(each)
            except ValueError:
                flags.append('-DMISSED')
        """,
    "other files": """
        from tools.flags import level
        about = {}
        with open('about.py') as file:
            exec(file.read(), about)
        flags += [level(), '-DA=' + about['__version__'], '-DB=' + Path('VERSION').read_text().strip()]
        """,
    "subclass": """
        class Builder(BuildExtension.with_options(no_python_abi_suffix=True)):
            extra = ['--use_fast_math']
            def __init__(self, *args, **kwargs):
                os.environ['TORCH_CUDA_ARCH_LIST'] = '8.6'
                super().__init__(*args, **kwargs)
            def build_extensions(self):
                for each in self.extensions:
                    if self.compiler.compiler_type == 'unix':
                        each.extra_compile_args['nvcc'] += self.extra
                BuildExtension.build_extensions(self)
        """,
    "wrapped compiler": """
        class Builder(BuildExtension):
            def build_extension(self, ext):
                original = self.compiler.compile
                def wrapped(*args, **kwargs):
                    kwargs['macros'] = [*kwargs['macros'], ('WRAPPED', '1')]
                    return original(*args, **{**kwargs, 'output_dir': kwargs['output_dir'] + '/x'})
                self.compiler.compile = wrapped
                super().build_extension(ext)
        """,
    "modules by path": """
        import importlib.util, runpy
        spec = importlib.util.spec_from_file_location('about', 'about.py')
        about = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(about)
        flags += ['-DA=' + about.__version__, '-O%d' % runpy.run_path('tools/base.py')['LEVEL']]
        flags += ['-DOMP'] * ('backend: OpenMP' in torch.__config__.parallel_info())
        """,
    "language": """
        from itertools import chain, product
        def pairs(*names, joint='_', **more):
            for a, b in product(names, more):
                yield a + joint + b
        once = pairs('a', 'b', x=1)
        flags += ['-D' + each for each in chain(once, once)]
        first, *rest = sorted({3, 1, 2}, key=lambda n: -n)
        while rest:
            if (n := rest.pop()) == 2:
                break
        else:
            n = 9
        flags.insert(0, f'-DN={first:03d}{n!r}{dict(zip("ab", range(2)))["b"]}')
        """,
}
_CONDITIONS = (
    "os.getenv('WG_UNSET', '0') == '1'",
    "sys.platform.startswith('linux')",
    "os.path.exists('src/sub')",
    "len(flags) % 2",
    "'-O3' in flags",
    "torch.cuda.is_available() and CUDA_HOME is not None",
    "any(each.endswith('1') for each in flags)",
    "count > 1",
)
# The reader cannot know this one.
_UNKNOWN = "os.getpid() > 0", "os.getpid() < 0"


def _flag(chance):
    n = chance.randrange(4)
    return chance.choice(
        (
            f"'-O{n}'",
            "f'-DC={count}'",
            f"'-DP%d' % {n}",
            f"'-maxrregcount={{}}'.format(32 << {n})",
            "'-arch=sm_80'",
            "'--use_fast_math'",
            "'-std=c++17'",
            "'-D' + '_'.join(sorted(table)).upper()",
            "twice('-DT')",
        )
    )


def _statements(chance, conditions, depth=0):
    for _ in range(chance.randint(1, 2) if depth else 6):
        flag, condition = _flag(chance), chance.choice(conditions)
        if depth < 2 and chance.random() < 0.4:
            loop, attempt = ("for count in range(2):", "else:"), ("try:", "except KeyError:")
            for head in chance.choice(
                ((f"if {condition}:", "else:"), (f"if not ({condition}):",), loop, attempt)
            ):
                yield head
                yield from ("    " + line for line in _statements(chance, conditions, depth + 1))
            continue
        yield chance.choice(
            (
                f"flags.append({flag})",
                f"alias += [{flag}]",
                f"flags = [{flag}] + flags[-3:]",
                "alias = flags",
                f"flags.extend([{flag}] if {condition} else [])",
                "count += 1",
                f"table['k%d' % count] = {flag}",
                "flags = [each for each in flags if 'O' not in each]",
                "macros.append((f'M{count}', len(flags)))",
                "flags += table.values()",
                "del flags[:1]",
                f"alias = [*flags, {flag}]",
            )
        )


def generated(seed, conditions):
    start = "count, alias, table, twice = 0, flags, {'a': '-DA'}, lambda text: text + text[-1]"
    return "\n".join([start, *_statements(random.Random(seed), conditions)])


KNOWN = SCRIPTS | {f"seed {seed}": generated(seed, _CONDITIONS) for seed in range(30)}
OPEN = {f"open {seed}": generated(seed, _CONDITIONS[:3] + _UNKNOWN) for seed in range(100, 130)}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    top = tmp_path_factory.mktemp("é x")
    folders = {
        name: write_project(top / str(n), body, HELPERS)
        for n, (name, body) in enumerate((KNOWN | OPEN).items())
    }
    builds = real_commands([(folder, []) for folder in folders.values()])
    return dict(zip(folders, zip(folders.values(), builds, strict=True), strict=True))


@pytest.fixture(autouse=True)
def active_environment(monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(TORCH))


def test_commands_are_equal_and_unmarked(built):
    for name in KNOWN:
        folder, real = built[name]
        assert real, name
        for source, words in real.items():
            command = read(folder, source).commands[0]
            assert (comparable(texts(command)), command.unknowns) == (words, ()), name


def test_a_command_that_differs_is_marked(built):
    differing = 0
    for name in OPEN:
        folder, real = built[name]
        (command,), (words,) = read(folder).commands, real.values()
        if all(each.macros for each in command.unknowns):
            excused = tuple(f"-D{macro}" for each in command.unknowns for macro in each.macros)
            ours, theirs = (
                [w for w in each if not w.startswith(excused)] for each in (comparable(texts(command)), words)
            )
            assert sorted(ours) == sorted(theirs), name
        differing += comparable(texts(command)) != words
    assert differing >= 3
