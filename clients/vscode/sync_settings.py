"""Writes the server's settings into package.json. Run it with `make vscode-settings`."""

import json
from pathlib import Path

from warpgauge.settings import MACHINE_KEYS, schema

MANIFEST = Path(__file__).with_name("package.json")

SERVER = {
    "type": "string",
    "default": "",
    "description": "The full path of the warpgauge program. Default: PATH, a trusted project's .venv, "
    "then the extension's own copy.",
    "scope": "machine",
}


def properties():
    settings = {"server": SERVER, **schema()}
    for key in MACHINE_KEYS:
        settings[key]["scope"] = "machine"
    trusted = settings["trusted"]
    trusted.update(
        type=["boolean", "null"],
        default=None,
        description=f"{trusted['description']} Default: follow Workspace Trust. Never in Restricted Mode.",
    )
    return {
        f"warpgauge.{key}": {**entry, "order": order} for order, (key, entry) in enumerate(settings.items())
    }


if __name__ == "__main__":
    manifest = json.loads(MANIFEST.read_text())
    manifest["contributes"]["configuration"]["properties"] = properties()
    MANIFEST.write_text(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")
