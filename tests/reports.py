"""Short ways to an analysis, and to what its report says."""

import re

from warpgauge.engine.analyzer import Analyzer
from warpgauge.model import Snapshot, Stage

FAILS, SPILLS = ("launch-will-fail", "error"), ("register-spill", "warning")


def summary(report):
    return [(each.location.line, each.code, each.severity) for each in report.diagnostics]


def build_of(path, arch="sm_90", flags=()):
    snapshot = Snapshot(str(path), options={"arch": arch}, flags=tuple(flags))
    return Analyzer().analyze(snapshot, until=Stage.FIGURES).code_for()


def said(finding):
    """The message and the details of a finding in JSON."""
    return "\n".join([finding["message"], *finding["details"]])


def is_short_and_whole(finding):
    """It has what is wrong and what to do, in at most two sentences. A compiler's own words are exempt."""
    sentences = len(re.findall(r"[.?](?: [A-Z`]|$)", finding.message))
    return len(finding.message) <= 160 and (sentences == 2 or finding.code.startswith("compile"))
