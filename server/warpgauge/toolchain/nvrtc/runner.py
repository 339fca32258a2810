"""A program that compiles one text with NVRTC. It is a process of its own, so it can be limited and killed.

It reads request.json in its folder, and writes the files ProgramLog, PTX and CUBIN there.
"""

import ctypes
import json
import os
from pathlib import Path


def main() -> int:
    request = json.loads(Path("request.json").read_text())
    library, program = ctypes.CDLL(request["library"]), ctypes.c_void_p()
    text, path = os.fsencode(request["text"]), os.fsencode(request["path"])
    library.nvrtcCreateProgram(ctypes.byref(program), text, path, 0, None, None)
    for name in request["names"]:
        library.nvrtcAddNameExpression(program, os.fsencode(name))
    options = [os.fsencode(each) for each in request["options"]]
    status = library.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    for part in ("ProgramLog", "PTX", "CUBIN"):
        size = ctypes.c_size_t()
        getattr(library, f"nvrtcGet{part}Size")(program, ctypes.byref(size))
        getattr(library, f"nvrtcGet{part}")(program, buffer := ctypes.create_string_buffer(size.value))
        Path(part).write_bytes(buffer.raw if part == "CUBIN" else buffer.value)
    return int(status)


if __name__ == "__main__":
    os._exit(main())  # unloading NVRTC takes as long as a small compile
