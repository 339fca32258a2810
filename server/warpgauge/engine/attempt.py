"""Turns a stage's exception into a value, so that the other stages' results are still reported."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from warpgauge.base.jobs import Cancelled
from warpgauge.model import Report, Stage, StageFailure, WarpgaugeError
from warpgauge.toolchain.assembler import CompileFailure

log = logging.getLogger(__name__)
# Users see a failure as the finding not-checked. The log is only for a program that sets one up.
log.addHandler(logging.NullHandler())
Outcome = TypeVar("Outcome")


def attempt(stage: Stage, path: str, work: Callable[[], Outcome]) -> Outcome | StageFailure:
    try:
        return work()
    except Cancelled:
        raise
    except (WarpgaugeError, CompileFailure, OSError) as error:
        log.warning("%s: %s failed: %s", path, stage, error)
        return StageFailure(stage, str(error), is_internal=False)
    except Exception as error:
        return internal_failure(stage, path, error)


def internal_failure(stage: Stage, path: str, error: Exception) -> StageFailure:
    log.error("%s: %s failed", path, stage, exc_info=error)
    return StageFailure(stage, repr(error), is_internal=True)


def with_failures(report: Report, *outcomes: object) -> Report:
    """The report with every `StageFailure` among the outcomes added to its failures."""
    failures = [each for each in outcomes if isinstance(each, StageFailure)]
    return replace(report, failures=tuple(dict.fromkeys([*report.failures, *failures])))
