# Pushing the tag vX.Y.Z publishes that version. docs/install.md lists what to set up once.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: The tag is the version
        id: version
        run: |
          version=$(PYTHONPATH=server python3 -c 'import warpgauge; print(warpgauge.__version__)')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but server/warpgauge/__init__.py says $version."
            exit 1
          fi
      - run: make dist
      - uses: actions/upload-artifact@v7
        with:
          name: wheel
          path: dist/*.whl
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        with:
          name: extension
          path: dist/warpgauge.vsix
          if-no-files-found: error

  test:
    needs: build
    uses: ./.github/workflows/test.yml

  # A job for each registry, so that one that fails can be run again alone.
  pypi:
    needs: test
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: wheel
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1

  marketplace:
    needs: test
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: extension
      - run: npx --yes @vscode/vsce@3 publish --packagePath warpgauge.vsix
        env:
          VSCE_PAT: ${{ secrets.VSCE_PAT }}

  open-vsx:
    needs: test
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: extension
      - run: npx --yes ovsx@1 publish warpgauge.vsix
        env:
          OVSX_PAT: ${{ secrets.OVSX_PAT }}
