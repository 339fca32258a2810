"""Shows what comes of one run: its figures, its findings, its progress and its status."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from warpgauge.checks.check import Phase
from warpgauge.checks.findings.compile_error import could_not_compile
from warpgauge.checks.registry import checks_of
from warpgauge.features.editor_run import Update
from warpgauge.lsp.session import diagnostics
from warpgauge.lsp.session.builds import Builds
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.findings import is_about_kernels, marked_stale
from warpgauge.lsp.session.progress import Progress
from warpgauge.lsp.session.server import Server
from warpgauge.model import Code, Finding, Report, Stage

log = logging.getLogger(__name__)
_PROGRESS_AFTER_S = 1.0
# Half-typed code seldom compiles, so errors wait until the typing has stopped for this long.
_ERRORS_AFTER_S = 1.2
# A failure caused by the machine is often temporary. Only a run that failed quickly is worth another try.
_QUICK_FAILURE_S = 10
_LATE_PHASES = {Stage.HAZARDS: Phase.SIMULATED, Stage.ACCESSES: Phase.PREDICTED}


class Status(StrEnum):
    COMPILING = "compiling"
    READY = "ready"
    STALE = "stale"
    FAILED = "failed"
    IGNORED = "ignored"


@dataclass(frozen=True)
class _Ended:
    failure: str | None


class Display:
    """It shows nothing more once it is stopped, which is when a later run has taken its place."""

    def __init__(
        self,
        server: Server,
        builds: Builds,
        document: Document,
        ask_for_retry: Callable[[], None],
        on_accepted: Callable[[], None],
    ) -> None:
        self._server, self._builds, self._document = server, builds, document
        self._ask_for_retry, self._on_accepted = ask_for_retry, on_accepted
        self.unasked: set[str] = set()  # the files whose flags the run had to guess
        self._published: tuple[Finding, ...] | None = None  # None until the checks or a failed compile
        self._found: tuple[Finding, ...] = ()  # by this run, without those kept from earlier ones
        self._has_outcome = False  # figures, or the reason why there are none
        self._has_passing_fault = False  # a step failed, perhaps through a fault of the machine
        self._wants_progress = True
        self._is_done = self._is_stopped = False
        self._began = 0.0
        self._progress: Progress | None = None
        self._typing: asyncio.TimerHandle | None = None  # ends when errors may be shown
        self._held: list[Update | _Ended] = []  # an error, and all that came after it

    @property
    def has_findings(self) -> bool:
        return self._is_done or self._published is not None

    def carry_on_from(self, earlier: Display) -> None:
        """For another try at the same text, which should not make the editor blink."""
        self._published, self._wants_progress = earlier._published, not earlier._has_outcome
        self._has_outcome = earlier._has_outcome and not earlier._is_done

    def hold_errors_while_typing(self) -> None:
        self._typing = asyncio.get_running_loop().call_later(_ERRORS_AFTER_S, self.release_errors)

    def release_errors(self) -> None:
        if self._typing:
            self._typing.cancel()
        held, self._held, self._typing = self._held, [], None
        for news in held:
            self._receive(news)

    def stop(self) -> None:
        self._is_stopped = True
        if self._typing:
            self._typing.cancel()
        if self._progress:
            self._progress.end()

    def on_begin(self) -> None:
        self._began = time.monotonic()
        if self._wants_progress and not self._is_stopped:
            name = self._server.as_shown(os.path.basename(self._document.path))
            self._progress = Progress(self._server, f"Compiling {name}", _PROGRESS_AFTER_S)

    def on_update(self, update: Update) -> None:
        self._receive(update)

    def on_end(self, failure: str | None) -> None:
        self._receive(_Ended(failure))

    def on_unasked(self, path: str) -> None:
        if not self._is_stopped:
            self.unasked.add(path)
            self._builds.wanted_for(path)

    def on_build_without_answer(self) -> None:
        if self.unasked and not self._awaits_build:
            if not self._typing:
                self.release_errors()
            self.send_status()

    def send_status(self) -> None:
        document, report = self._document, self._document.report
        failure = document.failure if self._has_outcome else None
        if not self._has_outcome:
            state = Status.COMPILING
        elif failure:
            state = Status.STALE if report and report.kernels else Status.FAILED
        else:
            state = Status.READY if report and report.compilations else Status.IGNORED
        status = {
            "uri": document.uri,
            "version": document.version,
            "state": state,
            "idle": self._is_done and not self._awaits_build,
            "arch": report.arch if report else None,
            "message": self._server.as_shown(failure) if failure else None,
        }
        self._server.protocol.notify("warpgauge/status", status)

    @property
    def _awaits_build(self) -> bool:
        return self._builds.is_asking(self.unasked)

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def _receive(self, news: Update | _Ended) -> None:
        if self._is_stopped:
            return
        # An error may come from guessed flags, and the build is about to give the real ones.
        if (self._typing or self._awaits_build) and (self._held or _has_errors(news)):
            self._held.append(news)
            return
        if isinstance(news, _Ended):
            self._finish(news.failure)
        else:
            self._show(news)
        # Also at the end, since clients that draw hints themselves can miss the first refresh.
        self._server.refresh()
        self.send_status()

    def _show(self, update: Update) -> None:
        document, report = self._document, update.report
        self._server.settings_of[document.uri] = update.settings
        if report.failed:
            errors = (finding.message for finding in report.diagnostics if finding.code == Code.COMPILE_ERROR)
            document.fail(next(errors, "the file does not compile"))
        else:
            document.accept(report)
            self._on_accepted()
        if report.stage == Stage.PROVISIONAL:
            return
        self._note_outcome()
        if report.stage >= Stage.LAUNCHES or report.failed:
            self._found = report.diagnostics
            self._has_passing_fault = not all(
                failure.is_internal or failure.is_work_limit for failure in report.failures
            )
            self._publish((*report.diagnostics, *self._not_renewed(report)))

    def _finish(self, failure: str | None) -> None:
        document, self._is_done = self._document, True
        if failure:
            if not self._has_outcome:
                document.fail(failure)
            self._note_outcome()
            self._publish((*self._found, could_not_compile(document.path, failure)))
            self._server.say_once(failure)
        elif not document.failure and self._published is not None:
            self._publish(self._found)
        if (failure or self._has_passing_fault) and self._seconds < _QUICK_FAILURE_S:
            self._ask_for_retry()

    def _note_outcome(self) -> None:
        if not self._has_outcome:
            self._has_outcome = True
            document = self._document
            log.info("%s: %s after %.2f s", document.path, document.failure or "figures", self._seconds)
            if self._progress:
                self._progress.end()

    def _publish(self, findings: tuple[Finding, ...]) -> None:
        has_changed, self._published = findings != self._published, findings
        document = self._document
        if has_changed and (document.is_saved or self._server.settings(document).diagnostics == "live"):
            diagnostics.publish(self._server, document, findings)

    def _not_renewed(self, report: Report) -> list[Finding]:
        """The earlier findings that stay for now, so that they do not blink.

        They are those of later stages and architectures and, while unsaved text does not compile, all.
        """
        document = self._document
        earlier = list(filter(is_about_kernels, document.findings.now(self._server.text_of)))
        if report.failed:
            return list(map(marked_stale, earlier)) if self._rests_on_unsaved_text() else []
        compiled_archs = {None, *(compilation.arch for compilation in report.compilations)}
        renewed = {(finding.code, finding.location) for finding in report.diagnostics}
        awaited = [phase for stage, phase in _LATE_PHASES.items() if report.stage < stage and report.kernels]
        later_codes = {check.code for phase in awaited for check in checks_of(phase)}
        return [
            finding
            for finding in earlier
            if finding.arch not in compiled_archs or finding.code in later_codes
            if (finding.code, finding.location) not in renewed
        ]

    def _rests_on_unsaved_text(self) -> bool:
        document = self._document
        unsaved = (other for other in self._server.documents.values() if other.differs_from_disk)
        return not document.is_file or any(
            other is document or document.inputs.depends_on(other.path) for other in unsaved
        )


def _has_errors(news: Update | _Ended) -> bool:
    if isinstance(news, _Ended):
        return bool(news.failure)
    return news.report.failed or any(
        finding.code in (Code.COMPILE_ERROR, Code.UNKNOWN_TEXT) for finding in news.report.diagnostics
    )
