"""The backend for CUDA source files."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from warpgauge.base.cache import Cache
from warpgauge.base.files import text_or_nothing
from warpgauge.base.jobs import Job
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.backends.backend import Backend, Mode, Request
from warpgauge.engine.backends.nvcc.artifacts import artifact_of
from warpgauge.engine.backends.nvcc.edited_kernel import LastCompile, only_the_edited_kernel
from warpgauge.engine.backends.nvcc.file_compiler import FileCompiler
from warpgauge.engine.backends.nvcc.guessing import Guess
from warpgauge.engine.backends.nvcc.includers import (
    candidates,
    cuda_includer,
    first_that_serves,
    has_error_in,
    is_in_database,
)
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import ArchOrigin
from warpgauge.model.facts import HostCalls
from warpgauge.project.flags.resolve import flags_for
from warpgauge.source.launches import may_launch
from warpgauge.source.signatures import may_hold_kernels, signatures
from warpgauge.source.text import without_comments
from warpgauge.source.units import Language, is_cuda_source, is_header
from warpgauge.toolchain.compiler import Compiler
from warpgauge.toolchain.launches.host_pass import HostPass
from warpgauge.toolchain.options import Options

_MANY_FILES = 6


@dataclass(frozen=True)
class _LastRun:
    """What gave a file's last figures. It only ever leads to provisional ones."""

    kernels: LastCompile
    compiled_file: str
    guess: Guess
    took_several_compiles: bool


class NvccBackend(Backend):
    languages = (Language.CUDA,)

    def __init__(self, cache: Cache, file_count: int) -> None:
        super().__init__(cache, file_count)
        self._compiler = Compiler(cache, many_files=file_count >= _MANY_FILES)
        self._last: dict[str, _LastRun] = {}

    def artifacts(self, request: Request) -> Generator[Artifact, None, None]:
        path, mode = request.unit.path, request.mode
        has_no_kernels = not _holds_cuda(request)
        if has_no_kernels and not (mode.editing and is_header(path) and _is_for_nvcc(request.texts[path])):
            return
        if mode.editing and not mode.fresh and (early := self._provisional(request)):
            yield early
        with closing(HostPass(self._compiler, request.job, path if mode.to_the_end else None)) as host_pass:
            files = FileCompiler(self._compiler, request, host_pass)
            tried = (cuda_includer if has_no_kernels else candidates)(request.project, path)
            attempts = (files.compile(each, files.targets(each)[0][0], mode) for each in tried)
            served = first_that_serves(path, attempts)
            if not served or not _concerns(request, served[0]):
                return
            code, guess, tried_others = served
            if mode.editing and not code.failed:
                is_slow = tried_others or guess.took_whole_compiles
                self._last[path] = _LastRun(LastCompile.of(code), code.unit.path, guess, is_slow)
            (_, *others), arch_from = files.targets(code.flags)
            has_launches = _may_launch(code)
            host_calls = partial(host_pass.calls, code.unit) if has_launches else HostCalls
            yield replace(artifact_of(code, arch_from), may_launch=has_launches, host_calls=host_calls)
        files = FileCompiler(self._compiler, request)
        arch_from = ArchOrigin.CHOSEN if request.job.settings.arch else ArchOrigin.BUILD
        for target in others:
            flags = request.project.search(flags_for, code.unit.path).with_caveats(code.flags.caveats)
            other, _ = files.compile(flags, target, Mode(fresh=mode.fresh))
            yield replace(artifact_of(other, arch_from), host_calls=host_calls)

    def _provisional(self, request: Request) -> Artifact | None:
        """From the edited kernel alone, or with the includer and the guesses that served last time."""
        path, texts, last = request.unit.path, request.texts, self._last.get(request.unit.path)
        edited = only_the_edited_kernel(last.kernels, texts[path]) if last else None
        if not last or not (edited or last.took_several_compiles):
            return None
        files = FileCompiler(self._compiler, request)
        flags = next(
            (each for each in candidates(request.project, path) if each.path == last.compiled_file), None
        )
        if not flags:
            return None
        (target, *_), arch_from = files.targets(flags)
        if files.is_cached(flags, target, last.guess):
            return None
        if edited:
            files = FileCompiler(self._compiler, replace(request, texts={**texts, path: edited[0]}))
        code, _ = files.compile(flags, target, Mode(editing=True), last.guess)
        kernels = tuple(
            k for k in code.kernels if k.path == path and (not edited or k.line == edited[1].line)
        )
        compilation = artifact_of(code, arch_from).compilation
        return (
            Artifact(compilation, kernels, provisional=True, may_launch=_may_launch(code))
            if kernels
            else None
        )

    def recompiled(
        self, request: Request, code: DeviceCode, *, adding: Options = (), removing: Options = ()
    ) -> DeviceCode:
        flags = request.project.search(flags_for, code.unit.path).with_caveats(code.flags.caveats)
        flags = replace(flags, options=(*(each for each in flags.options if each not in removing), *adding))
        return FileCompiler(self._compiler, request).compile(flags, code.unit.target, request.mode)[0]

    def prepare_for_edits(self, code: DeviceCode, job: Job, *, thoroughly: bool) -> None:
        # Waiting compilers are checked against the PTX, which is not cicc's own once a kernel is taken out.
        if not any(error.overflow for error in code.compiled.errors):
            self._compiler.warm_up(code.unit, code.compiled.ptx or "", job, pruned=thoroughly)

    def forget(self, path: str) -> None:
        self._last.pop(path, None)

    def close(self) -> None:
        self._compiler.close()


def _holds_cuda(request: Request) -> bool:
    path = request.unit.path
    if is_cuda_source(path) or may_hold_kernels(request.texts[path]):
        return True
    return not is_header(path) and request.project.search(is_in_database, path)


def _is_for_nvcc(text: str) -> bool:
    return may_launch(text) or "__device__" in without_comments(text)


def _concerns(request: Request, code: DeviceCode) -> bool:
    """Whether a compile has anything to show in the file.

    A header with no kernel may fail by itself for no fault of its own, so only its includer's errors count.
    """
    path, text = request.unit.path, request.texts[request.unit.path]
    if not is_header(path) or code.has_kernels_in(path) or signatures(text):
        return True
    is_included = request.mode.editing and code.unit.path != path and path in code.files
    return is_included and (has_error_in(path, code) or may_launch(text))


def _may_launch(code: DeviceCode) -> bool:
    texts = (code.unit.texts.get(path) or text_or_nothing(path) for path in code.compiled.files)
    return bool(code.compiled.library_entries) or any(map(may_launch, texts))
