"""Code actions that fix a finding or change a register cap.

Measuring an action takes a compile, and no request waits for a compiler: asking for actions starts it in
the background. A fix chosen before that ends is measured on codeAction/resolve. No action has an edit until
it has been measured. A refused fix stays in the menu, with the reason, until the user has chosen it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcRequestCancelled

from warpgauge.base.jobs import Cancelled
from warpgauge.checks.caps import cap_proposals, slot_of
from warpgauge.checks.check import TextOf
from warpgauge.checks.registry import fixes_for
from warpgauge.features.tune.measuring import OUTDATED
from warpgauge.lsp.commands.support import Argument, command, with_progress
from warpgauge.lsp.session.diagnostics import diagnostic_of
from warpgauge.lsp.session.document import Document
from warpgauge.lsp.session.measurements import Measurer, key_of
from warpgauge.lsp.session.server import Server
from warpgauge.lsp.tasks import fixes as tasks
from warpgauge.model import MeasuredOption, Proposal, Report, Stage, WarpgaugeError
from warpgauge.model.kernels import most_demanding
from warpgauge.source.signatures import signature_at
from warpgauge.views.pages.tuning import option_label
from warpgauge.views.text import one_line, shortened


def fixes_and_caps(
    server: Server, document: Document, params: types.CodeActionParams
) -> Iterator[types.CodeAction]:
    report = document.report
    if not report or not document.is_current or report.stage < Stage.LAUNCHES:
        return
    text_of = server.code_of
    first, last = params.range.start.line + 1, params.range.end.line + 1
    signature = signature_at(document.code, first)
    lines = {*range(first, min(last, len(document.positions.lines)) + 1), signature and signature.line}
    offered = set()
    for finding in report.diagnostics:
        if finding.location.path == document.path and finding.location.line in lines:
            proposals = fixes_for(finding, report, text_of)
            if last == first or finding.location.line == first:  # a large selection starts no compiles
                document.measurements.find_later(proposals, _measurer(server, document, report))
            for proposal in proposals:
                offered.add(key_of(proposal))
                if key_of(proposal) not in document.measurements.refused:
                    action = _action(server, document, report, proposal)
                    action.kind = types.CodeActionKind.QuickFix
                    action.diagnostics = [diagnostic_of(server, finding)]
                    yield action
    if signature:
        yield from _caps(
            server, document, report.listing_previews(), signature.line, params, offered, text_of
        )


def _caps(
    server: Server,
    document: Document,
    report: Report,
    line: int,
    params: types.CodeActionParams,
    offered: set[str],
    text_of: TextOf,
) -> Iterator[types.CodeAction]:
    """A cap is offered only once it has been measured."""
    instances = [k for k in report.kernels if (k.path, k.line, k.arch) == (document.path, line, report.arch)]
    if not instances or not slot_of(kernel := most_demanding(instances), report, text_of):
        return
    if kernel.emptiness:
        return
    proposals = [p for p in cap_proposals(kernel, report, text_of) if p.edits and key_of(p) not in offered]
    # Editors also ask whenever the cursor moves, which is no reason for ten compiles.
    if params.context.trigger_kind != types.CodeActionTriggerKind.Automatic:
        document.measurements.find_later(proposals, _measurer(server, document, report))
    measured = filter(None, map(document.measurements.of, proposals))
    yield from (_action(server, document, report, each.proposal) for each in measured if not each.objection)
    if proposals:
        title = one_line(f"Show what each register cap costs {shortened(kernel.name, 40)}")
        argument = {"uri": document.uri, "line": line - 1}
        yield types.CodeAction(
            title,
            types.CodeActionKind.RefactorRewrite,
            command=types.Command(title=title, command="warpgauge.tune", arguments=[argument]),
        )


def _action(server: Server, document: Document, report: Report, proposal: Proposal) -> types.CodeAction:
    action = types.CodeAction(one_line(proposal.title), types.CodeActionKind.RefactorRewrite)
    option = document.measurements.of(proposal)
    if option and not option.objection:
        action.title, action.edit = _title(option, report), _edit(server, option.proposal)
        return action
    # Not `disabled`, since VS Code then hides a quick fix, and its reason with it.
    document.measurements.offered[key_of(proposal)] = proposal
    action.title = _refusal(option) if option else f"{action.title} (compiles it first)"
    argument = {"uri": document.uri, "action": key_of(proposal)}
    if "edit" in (server.client_can("text_document.code_action.resolve_support.properties") or ()):
        action.data = argument
    else:
        action.command = types.Command(
            title=action.title, command="warpgauge.applyAction", arguments=[argument]
        )
    return action


def _title(option: MeasuredOption, report: Report) -> str:
    return one_line(f"{option.proposal.title}: {option_label(option, report.launches)}")


def _refusal(option: MeasuredOption) -> str:
    return one_line(f"{option.proposal.title}: refused, as {option.objection}")


def _edit(server: Server, proposal: Proposal) -> types.WorkspaceEdit:
    edits = [server.text_edit(proposal.path, each) for each in proposal.edits]
    return types.WorkspaceEdit({server.uri_of(proposal.path): edits})


def _measurer(server: Server, document: Document, report: Report) -> Measurer:
    snapshot, compiled_file = server.snapshot(document.path), report.compilations[0].path
    return lambda proposals, job: server.workers.commands.submit(
        tasks.measure, job, snapshot, compiled_file, proposals
    )


async def _resolved(server: Server, argument: Argument) -> tuple[str, types.WorkspaceEdit]:
    document = server.document(argument.get("uri"))
    known, report = document.measurements, document.report
    proposal = known.offered.get(str(argument.get("action")))
    if not proposal or not report or not report.compilations:
        raise WarpgaugeError(OUTDATED)
    if not (option := known.of(proposal)):
        known.stop()
        measure = partial(_measurer(server, document, report), [proposal])
        [option] = await with_progress(server, "Compiling the change", measure)
        known.add([option])
    if document.measurements is not known:
        raise WarpgaugeError(OUTDATED)
    if option.objection:
        known.refused.add(key_of(proposal))
        raise WarpgaugeError(_refusal(option))
    server.window_show_message(types.ShowMessageParams(types.MessageType.Info, _title(option, report)))
    return _title(option, report), _edit(server, option.proposal)


def register(server: Server) -> None:
    @server.feature(types.CODE_ACTION_RESOLVE)
    async def resolve(action: types.CodeAction) -> types.CodeAction:
        try:
            if isinstance(action.data, dict):
                action.title, action.edit = await _resolved(server, action.data)
        except WarpgaugeError as error:
            # VS Code only logs the error of this request.
            message = server.as_shown(str(error))
            server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, message))
            raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value) from None
        except Cancelled:
            raise JsonRpcRequestCancelled("cancelled") from None
        return action

    @command(server, "applyAction")
    async def apply_action(argument: Argument) -> None:
        title, edit = await _resolved(server, argument)
        await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, title))
