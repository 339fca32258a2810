import pytest
from warpgauge.features.configure.asking import configure
from warpgauge.features.configure.request import Request

from builds_asked import KERNEL
from programs import write
from warpgauge.base.jobs import Job
from warpgauge.settings import Settings


@pytest.fixture
def project(tmp_path):
    write(folder := tmp_path / "prøject", {"k.cu": KERNEL, ".git/HEAD": ""})
    return folder


@pytest.fixture
def ask(project):
    """Writes files into the project, asks its build as on a machine without a GPU, and gives the last try."""

    def ask_build(files, *arguments, path="", **keywords):
        for name, text in files.items():
            write(project, {name: text})
        request = Request(str(project / path), arguments, **keywords)
        return configure(request, Job(Settings(gpu="off")), lambda line: None).attempts[-1]

    return ask_build
