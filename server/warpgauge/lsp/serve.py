"""Puts the server together, runs it, and leaves nothing behind."""

from __future__ import annotations

import asyncio
import gc
import logging
import sys
from typing import NoReturn

from lsprotocol import types

from warpgauge.base.lifetime import leave, leave_on_signals
from warpgauge.base.workers import Worker
from warpgauge.lsp.commands import (
    arch_commands,
    build_commands,
    configure_commands,
    gpu_commands,
    gpus_command,
    kernel_commands,
    kernel_list,
    sweep_commands,
)
from warpgauge.lsp.handlers import (
    code_actions,
    code_lenses,
    configuration,
    fix_actions,
    hover,
    inlay_hints,
    synchronization,
)
from warpgauge.lsp.handlers.bench_action import add_bench_comment
from warpgauge.lsp.handlers.flag_actions import ask_or_draft
from warpgauge.lsp.handlers.sweep_actions import sweep_actions
from warpgauge.lsp.session.runs import Runs
from warpgauge.lsp.session.server import Server
from warpgauge.lsp.session.watching import watch
from warpgauge.lsp.session.workers import Workers


def _register_features(server: Server, runs: Runs) -> None:
    synchronization.register(server, runs)
    inlay_hints.register(server)
    hover.register(server)
    code_lenses.register(server)
    code_actions.register(
        server, providers=(fix_actions.fixes_and_caps, ask_or_draft, add_bench_comment, sweep_actions)
    )
    fix_actions.register(server)
    kernel_commands.register(server)
    sweep_commands.register(server)
    arch_commands.register(server)
    build_commands.register(server, runs)
    configure_commands.register(server, runs.builds)
    kernel_list.register(server)
    gpus_command.register(server)
    gpu_commands.register(server, runs)


def serve(typing_worker: Worker) -> NoReturn:
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    # The threads that read the workers' answers must hand over quickly when a request comes.
    sys.setswitchinterval(0.001)
    protocol_output, sys.stdout = sys.stdout.buffer, sys.stderr
    server = Server(Workers(typing_worker))
    runs, settings = Runs(server), configuration.Configuration(server)
    tasks: list[asyncio.Future[None]] = []
    was_shut_down = False

    def restart_all() -> None:
        server.settings_of.clear()
        for document in server.documents.values():
            runs.restart(document)

    server.on_options_changed = restart_all
    _register_features(server, runs)
    configuration.register(server, settings)

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        server.editor_name = params.client_info.name.lower() if params.client_info else ""
        settings.initialize(params.initialization_options)

    @server.feature(types.INITIALIZED)
    def initialized(params: types.InitializedParams) -> None:
        chores = settings.pull(replaces_initial=False), watch(server, runs, lambda: leave(1))
        tasks.extend(map(asyncio.ensure_future, chores))

    @server.feature(types.SHUTDOWN)
    def shutdown(params: None) -> None:
        nonlocal was_shut_down
        was_shut_down = True
        runs.stop_all()
        server.workers.close()

    @server.feature(types.EXIT)
    def exit_now(params: None) -> None:
        leave(0 if was_shut_down else 1)

    leave_on_signals("SIGTERM", "SIGINT", "SIGHUP")
    gc.set_threshold(50_000)  # a report is many small objects, and has no cycles
    gc.freeze()  # a full collection would otherwise walk all of lsprotocol, and hold up a request
    server.start_io(sys.stdin.buffer, protocol_output)
    leave(0 if was_shut_down else 1)
