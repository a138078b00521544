"""Runs a command once or again and again, and stops it in order on SIGTERM or Ctrl-C."""

import gc
import re
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from odd_core.errors import OddError
from odd_pipelines.cli import console

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?)\s*([smhd])\s*"
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def parse_interval(text: str) -> float:
    """Seconds in a text such as "10m" or "1h30m"."""
    if re.fullmatch(f"(?:{_PART})+", text := text.strip().lower()):
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
        if 0 < seconds <= 366 * _SECONDS["d"]:
            return seconds
    raise typer.BadParameter(f"{text!r} is not an interval such as 30s, 10m, 2h or 1d")


def once(action: Callable[[], object], local: bool = True) -> None:
    """Run `action`. If it is told to stop meanwhile, it stores what it has and this raises an `OddError`."""
    with _stoppable(local) as stopping:
        action()
        if stopping.is_set():
            raise OddError("stopped before the end; the same command goes on from here")


def repeat(action: Callable[[], object], seconds: float, local: bool = True) -> None:
    """Start `action` every so many seconds, or as soon as the last round ends, until told to stop."""
    with _stoppable(local) as stopping:
        while not stopping.is_set():
            started = time.monotonic()
            console.say(time.strftime("%Y-%m-%d %H:%M:%S"))
            try:
                action()
            except OddError as error:
                console.fail(error)
            except Exception:
                traceback.print_exc()
            gc.collect()  # A pipeline is full of cycles, and `main` has made collections rare.
            stopping.wait(seconds - (time.monotonic() - started))
        console.say("Stopped.")


@contextmanager
def _stoppable(local: bool) -> Iterator[threading.Event]:
    from odd_transforms.monitor import stopping

    def stop(*_: object) -> None:
        for number in _SIGNALS:  # A second signal ends the process at once, which is safe too.
            signal.signal(number, signal.SIG_DFL)
        if not local:  # Workers elsewhere cannot hear it, so their job goes on.
            raise SystemExit("odd: no longer waiting; a job whose workers are elsewhere goes on")
        # Not here, where the interrupted thread may hold the event's lock.
        threading.Thread(target=wind_down).start()

    def wind_down() -> None:
        console.say("Stopping. A second Ctrl-C ends it at once.")
        stopping.set()

    before = {number: signal.signal(number, stop) for number in _SIGNALS}
    try:
        yield stopping
    finally:
        stopping.clear()
        for number, handler in before.items():
            signal.signal(number, handler)
