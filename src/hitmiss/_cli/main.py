"""The `hitmiss` command: parse, run, and turn what goes wrong into an exit status."""

import gc
import os
import sys
from contextlib import suppress

from hitmiss._cli.console import discard_unwritten, prepare_streams, progress_shown, say
from hitmiss._cli.parser import parse
from hitmiss._core.messages import InputError

BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 2, 130, 141


def main(arguments: list[str] | None = None) -> int:
    try:
        prepare_streams()
        try:
            return execute(sys.argv[1:] if arguments is None else arguments)
        finally:
            sys.stdout.flush()  # or a failure would show only as Python exits
    except InputError as refusal:
        return refuse(refusal.message)
    except MemoryError:
        return refuse("This needs more memory than there is. Evaluate it in parts, and merge those.")
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return BROKEN_PIPE
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        return refuse(f"Input or output failed: {cause}. Check the free space, and where the output goes.")


def execute(arguments: list[str]) -> int:
    command, options = parse(arguments)
    from hitmiss._cli.commands import run  # after the parsing, so that --help does not wait for NumPy

    with progress_shown():
        result = run(command, options, arguments)
    return result.deliver()


def refuse(message: str) -> int:
    with suppress(OSError):  # if standard error is what failed, the status has to tell
        say("error: ", message)
    return BAD_INPUT


def program() -> int:
    """`main` in a process of its own, where starting and stopping are a third of a typical run."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on the cores that the kernels need
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    status = main()
    discard_unwritten()
    gc.freeze()
    return status
