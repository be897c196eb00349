"""Answers the parent's calls until it hangs up."""

import contextlib
import json
import os
import sys
import traceback
from typing import Any

from rondo_bridge import Refusal, link, pickled, workers
from rondo_bridge.compare import compare, run_check
from rondo_bridge.describe import describe
from rondo_bridge.team_vector import TeamVector
from rondo_bridge.vector import Vector
from rondo_bridge.whole_vector import WholeVector

MESSAGE_LETTERS = 300  # of an exception's own text, so that its traceback has room too


def in_one_line(error: BaseException) -> str:
    """The learner shows one line and cuts its end, so the innermost call comes first."""
    message = " ".join(f"{type(error).__name__}: {error}".split())[:MESSAGE_LETTERS]
    frames = traceback.extract_tb(error.__traceback__)[::-1]
    cells = pickled.contents.get("sources", ())
    theirs = [f for f in frames if not f.filename.startswith("<") or f.filename in cells] or frames
    calls = [f"{os.path.basename(f.filename)}:{f.lineno} in {f.name}" for f in theirs]
    if theirs[0].line:
        calls[0] += f" `{theirs[0].line}`"
    return f"{message} (traceback: {', from '.join(calls)})"


def create(isolated: bool = False, seeding: str | None = None, **request: Any) -> Any:
    if seeding:
        return WholeVector(seeding, **request)
    if isolated:
        return workers.Isolated(**request)
    return (TeamVector if request["name"].startswith("pettingzoo:") else Vector)(**request)


def answer(vectors: dict[int, Any], call: int, number: int, payload: bytes) -> bytes | None:
    if call == link.STEP:
        vectors[number].step()
    elif call == link.RESET:
        vectors[number].reset()
    elif call == link.SAVE:
        return vectors[number].save()
    elif call == link.LOAD:
        vectors[number].load(payload)
    elif call == link.DRAW:
        return vectors[number].draw(*json.loads(payload))
    elif call == link.MEASURE:
        return vectors[number].measure()
    elif call == link.CREATE:
        vectors[number] = create(**json.loads(payload))
    elif call == link.DESTROY:
        vectors.pop(number).close()
    elif call == link.RUN_CHECK:
        return run_check(**json.loads(payload)).encode()
    elif call == link.COMPARE:
        return json.dumps(compare(**json.loads(payload))).encode()
    else:
        return json.dumps(describe(**json.loads(payload))).encode()
    return None


def serve() -> None:
    link.keep_private()
    workers.Worker.serve = serve
    vectors: dict[int, Any] = {}
    printed: set[str] = set()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            call, number, payload = link.mailboxes.receive() if link.mailboxes else link.receive()
            try:
                result, reply = link.OK, answer(vectors, call, number, payload) or b""
            except link.Finished:
                raise
            except workers.Died as death:
                death.imitate()
            except Refusal as refusal:
                result, reply = link.FAILED, " ".join(str(refusal).split()).encode(errors="replace")
            except (Exception, SystemExit) as error:
                line = in_one_line(error)
                if line not in printed:
                    printed.add(line)
                    sys.stderr.write(traceback.format_exc())
                result, reply = link.FAILED, line.encode(errors="replace")
            if link.mailboxes:
                link.mailboxes.reply(result, reply)
            else:
                link.send(result, reply)
    workers.end_all()
