import os
import sysconfig

import pytest

from builds_asked import KERNEL, macros, marks
from programs import write
from projects import analyze


@pytest.fixture(autouse=True)
def with_meson(monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + os.pathsep + sysconfig.get_path("scripts"))


def test_flags_headers_options_and_missing_dependencies(ask, project):
    script = """project('p', 'cpp', 'cuda', default_options: ['buildtype=release'])
size = custom_target(output: 'size.h', command: ['echo', '#define CELLS 64'], capture: true)
static_library('k', 'k.cu', size, cuda_args: ['-DOWN', '-arch=sm_90'])
static_library('needy', 'needy.cu', dependencies: dependency('absent',
  version: '>=1'))
if get_option('extras')
  static_library('extra', 'extra.cu', cuda_args: '-DEXTRA')
endif
"""
    options = "option('extras', type: 'boolean', value: false)\n"
    sources = {"k.cu": '#include "size.h"\n' + KERNEL, "needy.cu": KERNEL, "extra.cu": KERNEL}
    write(project, {"meson.build": script, "meson_options.txt": options, **sources})
    report = analyze(project / "k.cu")
    assert "-DOWN" in report.compilations[0].flags and report.kernels[0].caveats == ()
    assert report.kernels[0].registers == 72
    assert "absent is missing" in marks(ask({}, "needy.cu"))
    assert "EXTRA" in macros(ask({}, "extra.cu"))
