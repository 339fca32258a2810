"""The backend for CUDA source files."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial

from warpgauge.base.cache import Cache
from warpgauge.base.files import text_or_nothing
from warpgauge.base.jobs import Job
from warpgauge.engine.artifact import Artifact
from warpgauge.engine.backends.backend import Backend, Mode, Request
from warpgauge.engine.backends.nvcc.artifacts import artifact_of
from warpgauge.engine.backends.nvcc.edited_kernel import LastCompile, only_the_edited_kernel
from warpgauge.engine.backends.nvcc.file_compiler import FileCompiler
from warpgauge.engine.backends.nvcc.includers import candidates, first_that_serves
from warpgauge.engine.device_code import DeviceCode
from warpgauge.model import ArchOrigin
from warpgauge.model.facts import HostCalls
from warpgauge.project.flags.resolve import flags_for
from warpgauge.source.launches import may_launch
from warpgauge.source.signatures import may_hold_kernels, signatures
from warpgauge.source.units import Language, is_cuda_source, is_header
from warpgauge.toolchain.compiler import Compiler
from warpgauge.toolchain.launches.host_pass import HostPass
from warpgauge.toolchain.options import Option

_MANY_FILES = 6


class NvccBackend(Backend):
    languages = (Language.CUDA,)

    def __init__(self, cache: Cache, file_count: int) -> None:
        super().__init__(cache, file_count)
        self._compiler = Compiler(cache, many_files=file_count >= _MANY_FILES)
        self._last_compile: dict[str, LastCompile] = {}
        self._last_includer: dict[str, str] = {}

    def artifacts(self, request: Request) -> Generator[Artifact, None, None]:
        path, mode = request.unit.path, request.mode
        if not _holds_cuda(request):
            return
        if mode.editing and not mode.fresh and (early := self._provisional(request)):
            yield early
        with closing(HostPass(self._compiler, request.job, path if mode.to_the_end else None)) as host_pass:
            files = FileCompiler(self._compiler, request, host_pass)
            choices = candidates(request, self._last_includer.get(path))
            code = first_that_serves(
                path, (files.compile(each, files.targets(each)[0][0], mode) for each in choices)
            )
            if code.has_kernels_in(path):
                self._last_includer[path] = code.unit.path
            elif is_header(path) and not signatures(request.texts[path]):
                return  # the header only mentions __global__; leave its errors to a C++ language server
            if mode.editing and not code.failed:
                self._last_compile[path] = LastCompile.of(code)
            (_, *others), arch_from = files.targets(code.flags)
            host_calls = partial(_host_calls, host_pass, code)
            yield replace(artifact_of(code, arch_from), host_calls=host_calls)
        files = FileCompiler(self._compiler, request)
        arch_from = ArchOrigin.CHOSEN if request.job.settings.arch else ArchOrigin.BUILD
        for target in others:
            flags = flags_for(request.project, code.unit.path).with_caveats(code.flags.caveats)
            other = files.compile(flags, target, Mode(fresh=mode.fresh))
            yield replace(artifact_of(other, arch_from), host_calls=host_calls)

    def _provisional(self, request: Request) -> Artifact | None:
        path, last = request.unit.path, self._last_compile.get(request.unit.path)
        if not last or not (edited := only_the_edited_kernel(last, request.texts[path])):
            return None
        files, flags = (
            FileCompiler(self._compiler, request),
            next(candidates(request, self._last_includer.get(path))),
        )
        (target, *_), arch_from = files.targets(flags)
        if files.is_cached(flags, target):
            return None
        text, signature = edited
        files = FileCompiler(self._compiler, replace(request, texts={**request.texts, path: text}))
        code = files.compile(flags, target, Mode(editing=True))
        kernels = tuple(each for each in code.kernels if (each.path, each.line) == (path, signature.line))
        return (
            Artifact(artifact_of(code, arch_from).compilation, kernels, provisional=True) if kernels else None
        )

    def recompiled(self, request: Request, code: DeviceCode, *, without_debug: bool = False) -> DeviceCode:
        flags = flags_for(request.project, code.unit.path).with_caveats(code.flags.caveats)
        if without_debug:
            flags = replace(flags, options=tuple(each for each in flags.options if each != Option("G")))
        return FileCompiler(self._compiler, request).compile(flags, code.unit.target, request.mode)

    def prepare_for_edits(self, code: DeviceCode, job: Job, *, thoroughly: bool) -> None:
        self._compiler.warm_up(code.unit, code.compiled.ptx or "", job, pruned=thoroughly)

    def forget(self, path: str) -> None:
        self._last_compile.pop(path, None)
        self._last_includer.pop(path, None)

    def close(self) -> None:
        self._compiler.close()


def _holds_cuda(request: Request) -> bool:
    path = request.unit.path
    if is_cuda_source(path) or may_hold_kernels(request.texts[path]):
        return True
    return not is_header(path) and path in request.project.commands(path)


def _host_calls(host_pass: HostPass, code: DeviceCode) -> HostCalls:
    texts = (code.unit.texts.get(path) or text_or_nothing(path) for path in code.compiled.files)
    return host_pass.calls(code.unit) if any(map(may_launch, texts)) else HostCalls()
