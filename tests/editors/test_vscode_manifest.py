"""The packed extension's manifest agrees with the server."""

import json
import zipfile

import pytest

from editors.vscode import VSIX
from warpgauge import __version__
from warpgauge.settings import MACHINE_KEYS, schema


@pytest.fixture(scope="module")
def manifest():
    with zipfile.ZipFile(VSIX) as vsix:
        return json.loads(vsix.read("extension/package.json"))


@pytest.fixture(scope="module")
def settings(manifest):
    properties = manifest["contributes"]["configuration"]["properties"]
    return {name.removeprefix("warpgauge."): entry for name, entry in properties.items()}


def test_the_settings_are_those_of_the_server(settings):
    expected = json.loads(json.dumps(schema()))
    assert set(settings) == {*expected, "server"}, "run make vscode-settings"
    # Its default is Workspace Trust.
    del expected["trusted"]
    for key, entry in expected.items():
        assert {name: settings[key].get(name) for name in entry} == entry, "run make vscode-settings"


def test_the_extension_and_its_wheel_have_the_servers_version(manifest):
    assert manifest["version"] == __version__
    with zipfile.ZipFile(VSIX) as vsix:
        assert f"extension/out/warpgauge-{__version__}-py3-none-any.whl" in vsix.namelist()


def test_only_the_machine_chooses_programs(settings):
    assert {key for key in settings if settings[key].get("scope") == "machine"} == {*MACHINE_KEYS, "server"}
