import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest

import warpgauge
from programs import SCALE, write
from warpgauge.base.inputs import files_seen
from warpgauge.lsp.handlers.inlay_hints import hint_for
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.runs import Run
from warpgauge.lsp.session.watching import Watcher
from warpgauge.model import Snapshot, Verdict, Verification

pytestmark = pytest.mark.quick


def test_a_tick_stands_only_beside_the_text_that_was_verified(tmp_path):
    path = write(tmp_path, {"k.cu": SCALE})
    report = warpgauge.analyze(path, "sm_90")
    verified = replace(report.kernels[0], verification=Verification(Verdict.VERIFIED, "H100"))
    document = Document(path.as_uri(), str(path), "utf-16")
    document.set_text(SCALE, 1)
    document.accept(replace(report, kernels=(verified,)))
    assert "✓" in hint_for(document.figures()[1]).label
    document.set_text(SCALE.replace("*=", "+="), 2)
    assert "✓" not in hint_for(document.figures()[1]).label
    document.fail("it does not compile")
    assert "✓" not in hint_for(document.figures()[1]).label


def test_the_watcher_goes_on_after_an_exception(tmp_path):
    header, restarted = write(tmp_path, {"p.h": "1"}), []
    runs = {name: Run(started_ns=1) for name in ("broken", "sound")}
    runs["sound"].job.inputs.add(files_seen([str(header)]))
    header.write_text("22")
    server = SimpleNamespace(documents={"sound": SimpleNamespace(path="k.cu")}, snapshot=Snapshot)
    asyncio.run(Watcher(server, SimpleNamespace(of=runs, restart=restarted.append)).look())
    assert restarted == [server.documents["sound"]]
