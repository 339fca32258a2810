import shutil

import pytest

from warpgauge import WarpgaugeError
from warpgauge.base.jobs import Job
from warpgauge.binary.names import demangle


@pytest.mark.quick
def test_condas_prefixed_demangler_is_found(tmp_path, monkeypatch):
    real = shutil.which("c++filt")
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(WarpgaugeError, match="install binutils"):
        demangle(["_Z8in_condaPf"], Job())
    (tmp_path / "x86_64-conda-linux-gnu-c++filt").symlink_to(real)
    assert demangle(["_Z8in_condaPf"], Job())["_Z8in_condaPf"].signature == "in_conda(float*)"
