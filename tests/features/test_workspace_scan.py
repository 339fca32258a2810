"""What a scan compiles, and that one scan takes nothing from another."""

from programs import SCALE, ring, write
from warpgauge.base.jobs import Job
from warpgauge.engine.analyzer import Analyzer
from warpgauge.features.workspace_scan import Coverage, Scanner, ScanRequest
from warpgauge.model import Snapshot


def names(scanner, root, skipped=(), opened=(), advance=lambda done, total: None):
    base = Snapshot("", options={"arch": ["sm_90"]}, roots=(str(root),))
    scan = scanner.scan(ScanRequest(base, set(map(str, skipped)), opened, None), Job(cores=1), advance)
    return sorted(each.snapshot.path.rsplit("/", 1)[1] for each in scan.files)


def test_a_scan_outlasts_another_that_leaves_its_files_out(tmp_path):
    write(tmp_path, {"a.cu": SCALE, "b.cu": ring()})
    scanner, both = Scanner(Analyzer()), [tmp_path / "a.cu", tmp_path / "b.cu"]
    assert names(scanner, tmp_path, advance=lambda *_: names(scanner, tmp_path, both)) == ["a.cu", "b.cu"]


def test_an_open_header_is_no_second_includer_of_the_others(tmp_path):
    write(tmp_path, {"all.cu": '#include "a.cuh"\n#include "b.cuh"\n', "a.cuh": SCALE, "b.cuh": ring()})
    analyzer, header = Analyzer(), tmp_path / "a.cuh"
    report = analyzer.analyze(
        Snapshot(str(header), options={"arch": ["sm_90"]}, roots=(str(tmp_path),))
    ).report
    assert names(Scanner(analyzer), tmp_path, [header], [Coverage.of(report)]) == ["all.cu"]
