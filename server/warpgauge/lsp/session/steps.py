"""The part of a run that happens on the scheduler's threads. It gets values, and posts values back."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from warpgauge.base.jobs import Cancelled, Job
from warpgauge.engine.analyzer import Analyzer
from warpgauge.engine.scheduler import Steps
from warpgauge.features.changes import EarlierFigures
from warpgauge.features.editing import Update, updates
from warpgauge.model import Snapshot, WarpgaugeError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ended:
    failure: str | None


def steps(
    analyzer: Analyzer,
    snapshot: Snapshot,
    changes: EarlierFigures,
    saved: threading.Event,
    fresh: bool,
    post: Callable[[Update | Ended], object],
    job: Job,
) -> Steps:
    failure = None
    try:
        for update in updates(analyzer, snapshot, changes, saved.is_set, job, fresh=fresh):
            post(update)
            job.wait_for_pause()
            yield not update.report.provisional
    except Cancelled:
        return
    except (WarpgaugeError, OSError) as error:
        failure = str(error)
    except Exception as error:
        log.exception("the analysis of %s failed", snapshot.path)
        failure = f"the analysis failed ({error!r}); the log has the details"
    post(Ended(failure))
