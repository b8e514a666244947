"""Run a dpgeo command in a process of its own, with live progress and a Cancel that stops it."""

from __future__ import annotations

import json
import re
import shlex
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException

from . import interpreter
from .call import Call
from .launch import END_OF_ROWS, PASSWORDS
from .wording import Wording

GRACE_S = 3
"""How long a cancelled command gets to tidy up."""
_PROGRESS = re.compile(r"progress (-|[\d.]+) (.*)")
# The part of the bar that each stage fills.
_STAGES = {"Checking": (5, 5), "Reading points": (5, 60), "Adding noise": (60, 75), "Writing": (85, 100)}


class Failed(Exception):
    pass


def run(call: Call, wording: Wording) -> Any:
    """What the command prints as JSON."""
    try:
        try:
            return _run(call, wording)
        except Failed as failure:
            # dpgeo connects before it spends anything, so trying again is free.
            lacking = [each for each in call.databases if not each.password]
            if "no password supplied" not in str(failure) or not [each for each in lacking if each.ask_password()]:
                raise
        return _run(call, wording)
    except Failed as failure:
        raise QgsProcessingException(wording.plain(str(failure))) from None


def _run(call: Call, wording: Wording) -> Any:
    python, environment = interpreter.chosen()
    environment[PASSWORDS] = json.dumps({str(each): each.password for each in call.databases if each.password})
    arguments, feedback = call.arguments(), call.feedback
    feedback.pushCommandInfo(shlex.join(["dpgeo", *arguments]))
    feedback.setProgressText("Starting")
    command = [python, "-X", "utf8", str(Path(__file__).with_name("launch.py")), *arguments, "--json", "--progress"]
    pipe, no_window = subprocess.PIPE, getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        child: Any = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, creationflags=no_window
        )
    except OSError as error:
        raise Failed(f"{python} cannot be started: {error.strerror}. See {interpreter.WHERE}.") from None
    ended = threading.Event()
    with child, ThreadPoolExecutor(3) as threads:
        printed = threads.submit(child.stdout.read)
        told = threads.submit(_relay, child.stderr, feedback, wording)
        threads.submit(_watch, child, feedback, ended)
        try:
            _feed(child, call.rows() if call.rows else None, feedback)
            child.wait()
        finally:
            ended.set()
            child.kill()
    if child.returncode == 0:
        return json.loads(printed.result())
    if feedback.isCanceled():
        raise Failed("Cancelled. Nothing is half written; `dpgeo budget show` says whether anything was spent.")
    raise Failed(told.result() or f"dpgeo ended with code {child.returncode}. The log may say why.")


def _feed(child: Any, rows: Iterator[bytes] | None, feedback: Any) -> None:
    # A closed pipe means that dpgeo has stopped, and it says why.
    with suppress(OSError), child.stdin:
        for block in rows or ():
            if feedback.isCanceled():
                return
            child.stdin.write(block)
        child.stdin.write(END_OF_ROWS)


def _watch(child: Any, feedback: Any, ended: threading.Event) -> None:
    while not ended.wait(0.05):
        if feedback.isCanceled():
            child.terminate()
            if not ended.wait(GRACE_S):
                child.kill()


def _relay(stderr: Any, feedback: Any, wording: Wording) -> str | None:
    """Show progress and notes as they come. Returns the error, if dpgeo ends with one."""
    stage = ""
    for raw in stderr:
        line = raw.decode(errors="replace").rstrip()
        if line.startswith("dpgeo: "):
            return "\n".join([line[7:], *stderr.read().decode(errors="replace").splitlines()])
        if progress := _PROGRESS.fullmatch(line):
            if progress[2] != stage:
                stage = progress[2]
                feedback.setProgressText(stage)
            start, end = _STAGES.get(stage, (5, 85))
            feedback.setProgress(max(feedback.progress(), start + (end - start) * float(progress[1].strip("-") or 0)))
        elif "  " in line:  # It is in columns, which the log's HTML would close up.
            feedback.pushCommandInfo(re.sub(" {2,}", lambda gap: "\xa0" * len(gap[0]), wording.plain(line)))
        else:
            feedback.pushInfo(wording.plain(line))
    return None
