import pytest

from editor import Editor


@pytest.fixture
async def start(tmp_path):
    """Starts real servers on tmp_path, and stops them after the test."""
    editors = []

    async def start_one(**keywords):
        editors.append(await Editor.start(keywords.pop("root", tmp_path), **keywords))
        return editors[-1]

    yield start_one
    for each in editors:
        await each.stop()


@pytest.fixture
async def editor(start):
    return await start()
