import pytest

from builds_asked import KERNEL, flags_of
from programs import write
from warpgauge.builds.asking import Asker


@pytest.fixture
def project(tmp_path):
    write(folder := tmp_path / "prøject", {"k.cu": KERNEL, ".git/HEAD": ""})
    return folder


@pytest.fixture
def ask(project):
    """Writes files into the project, and gives a file's flags as on a machine without a GPU."""

    def ask_build(files, path="k.cu", **options):
        for name, text in files.items():
            write(project, {name: text})
            if text.startswith("#!"):
                (project / name).chmod(0o755)
        return flags_of(project / path, **options)

    return ask_build


@pytest.fixture
def runs(monkeypatch):
    """The questions for which a build was really run."""
    questions, asked = [], Asker._asked
    monkeypatch.setattr(Asker, "_asked", lambda *given: questions.append(given[1]) or asked(*given))
    return questions
