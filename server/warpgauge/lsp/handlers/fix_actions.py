"""Code actions that mend a finding or change a cap.

An action's price takes a compile, for which no request waits. Asking for actions starts it. A mend that
is chosen before it ends is compiled when it is resolved, and refused then if it does not work.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcRequestCancelled

from warpgauge.base.jobs import Cancelled, Job
from warpgauge.checks.caps import TextOf, cap_proposals, slot_of
from warpgauge.engine.mends import mends
from warpgauge.features.kernel_choice import most_demanding
from warpgauge.features.tune.measuring import prices
from warpgauge.lsp.commands.support import Argument, command, in_thread
from warpgauge.lsp.session.diagnostics import diagnostic_of
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.measurements import key_of
from warpgauge.lsp.session.server import Server
from warpgauge.model import Price, Proposal, Report, Snapshot, WarpgaugeError
from warpgauge.source.signatures import signature_at
from warpgauge.source.text import Span
from warpgauge.views.pages.tuning import price_label
from warpgauge.views.text import one_line, shortened

_OUTDATED = "the file has changed since this action was offered; ask for the actions again"


def priced_actions(
    server: Server, document: Document, params: types.CodeActionParams
) -> Iterator[types.CodeAction]:
    report = document.report
    if not report or not document.is_current or not report.explained:
        return
    text_of = partial(_text_of, server)
    first, last = params.range.start.line + 1, params.range.end.line + 1
    signature = signature_at(document.text, first)
    lines = {*range(first, min(last, len(document.positions.lines)) + 1), signature and signature.line}
    offered = set()
    for finding in report.diagnostics:
        if finding.location.path == document.path and finding.location.line in lines:
            proposals = mends(finding, report, text_of)
            if last == first or finding.location.line == first:  # a large selection starts no compiles
                document.prices.find_later((p for p in proposals if not p.is_sure), _finder(server, document))
            for proposal in proposals:
                offered.add(key_of(proposal))
                if action := _action(server, document, report, proposal):
                    action.kind, action.diagnostics = (
                        types.CodeActionKind.QuickFix,
                        [diagnostic_of(server, finding)],
                    )
                    yield action
    if signature:
        yield from _caps(server, document, report, signature.line, params, offered, text_of)


def _caps(
    server: Server,
    document: Document,
    report: Report,
    line: int,
    params: types.CodeActionParams,
    offered: set[str],
    text_of: TextOf,
) -> Iterator[types.CodeAction]:
    """A cap is never offered without its price."""
    instances = [k for k in report.kernels if (k.path, k.line, k.arch) == (document.path, line, report.arch)]
    if not instances or not slot_of(kernel := most_demanding(instances), report, text_of):
        return
    proposals = [p for p in cap_proposals(kernel, report, text_of) if p.edits and key_of(p) not in offered]
    # Editors also ask whenever the cursor moves, which is no reason for ten compiles.
    if params.context.trigger_kind != types.CodeActionTriggerKind.Automatic:
        document.prices.find_later(proposals, _finder(server, document))
    yield from filter(
        None, (_action(server, document, report, p) for p in proposals if document.prices.of(p))
    )
    if proposals:
        title = one_line(f"Show what each register cap costs {shortened(kernel.name, 40)}")
        argument = {"uri": document.uri, "line": line - 1}
        yield types.CodeAction(
            title,
            types.CodeActionKind.RefactorRewrite,
            command=types.Command(title=title, command="warpgauge.tune", arguments=[argument]),
        )


def _action(
    server: Server, document: Document, report: Report, proposal: Proposal
) -> types.CodeAction | None:
    action = types.CodeAction(one_line(proposal.title), types.CodeActionKind.RefactorRewrite)
    if price := document.prices.of(proposal):
        if price.objection:
            return None
        action.title = _title(price, report)
    if price or proposal.is_sure:
        action.edit = _edit(server, proposal)
        return action
    document.prices.offered[key_of(proposal)] = proposal
    action.title += " (compiles it first)"
    argument = {"uri": document.uri, "action": key_of(proposal)}
    if "edit" in (server.client_can("text_document.code_action.resolve_support.properties") or ()):
        action.data = argument
    else:
        action.command = types.Command(
            title=action.title, command="warpgauge.applyAction", arguments=[argument]
        )
    return action


def _title(price: Price, report: Report) -> str:
    return one_line(f"{price.proposal.title}: {price_label(price, report.launches)}")


def _text_of(server: Server, path: str) -> str:
    return server.positions_in(path).lines.text


def _edit(server: Server, proposal: Proposal) -> types.WorkspaceEdit:
    positions = server.positions_in(proposal.path)
    edits = [types.TextEdit(positions.of_span(Span(e.start, e.end)), e.text) for e in proposal.edits]
    return types.WorkspaceEdit({server.uri_of(proposal.path): edits})


def _finder(server: Server, document: Document) -> Callable[[Sequence[Proposal], Job], list[Price]]:
    return partial(_find, server, server.snapshot(document.path), document.report)


def _find(
    server: Server, snapshot: Snapshot, report: Report | None, proposals: Sequence[Proposal], job: Job
) -> list[Price]:
    """The analysis comes from the cache, and the launches from the report."""
    found: list[Price] = []
    for arch in dict.fromkeys(each.instances[0].arch for each in proposals):
        analysis = next(
            each
            for each in server.analyzer.analyses(snapshot, job)
            if each.report.failed or any(build.unit.target.arch == arch for build in each.builds)
        )
        if analysis.report.failed or not report:
            raise WarpgaugeError(_OUTDATED)
        found += prices(
            replace(analysis, report=report), [p for p in proposals if p.instances[0].arch == arch]
        )
    return found


async def _resolved(server: Server, argument: Argument) -> tuple[str, types.WorkspaceEdit]:
    document = server.document(argument.get("uri"))
    known, report, find = document.prices, document.report, _finder(server, document)
    proposal = known.offered.get(str(argument.get("action")))
    if not proposal or not report:
        raise WarpgaugeError(_OUTDATED)
    if not (price := known.of(proposal)):
        known.stop()
        [price] = await in_thread(server, "Compiling the change", partial(find, [proposal]))
        known.add([price])
    if document.prices is not known:
        raise WarpgaugeError(_OUTDATED)
    if price.objection:
        raise WarpgaugeError(f"{proposal.title}: {price.objection}")
    server.window_show_message(types.ShowMessageParams(types.MessageType.Info, _title(price, report)))
    return _title(price, report), _edit(server, proposal)


def register(server: Server) -> None:
    @server.feature(types.CODE_ACTION_RESOLVE)
    async def resolve(action: types.CodeAction) -> types.CodeAction:
        try:
            if isinstance(action.data, dict):
                action.title, action.edit = await _resolved(server, action.data)
        except WarpgaugeError as error:
            raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value) from None
        except Cancelled:
            raise JsonRpcRequestCancelled("cancelled") from None
        return action

    @command(server, "applyAction")
    async def apply_action(argument: Argument) -> None:
        title, edit = await _resolved(server, argument)
        await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, title))
