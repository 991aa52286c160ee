"""Progress and error messages on stderr."""

import re
import sys
import time
from collections.abc import Container

lazy from diffmodes.report.summary import escape_control_characters

INITIAL_DELAY = 1.0  # seconds; a shorter run prints no progress
TERMINAL_INTERVAL = 0.2  # seconds between updates on a terminal
LOG_INTERVAL = 5.0  # seconds between lines when stderr is a file
CLEAR_LINE = "\r" + " " * 60 + "\r"  # spaces, because the classic Windows console prints ANSI escapes as text
PARAMETER_PATTERN = re.compile(r"`(?P<name>[A-Za-z_]+)(?:=(?P<value>[^`]*))?`")


class ProgressLine:
    """A `Progress` that rewrites one line on a terminal, and appends a line at intervals to a log."""

    def __init__(self) -> None:
        self.next_update_time = time.monotonic() + INITIAL_DELAY
        self.is_line_open = False

    def __call__(self, task: str, completed_count: int, total_count: int) -> None:
        """Print the progress, unless the last update was too recent."""
        is_finished = completed_count >= total_count
        is_due = time.monotonic() >= self.next_update_time
        if not (is_due or (self.is_line_open and is_finished)):
            return
        text = f"{task}: {completed_count:,} of {total_count:,}" if total_count > 1 else task
        self.is_line_open = not is_finished
        if sys.stderr.isatty():
            self.next_update_time = time.monotonic() + TERMINAL_INTERVAL
            print(CLEAR_LINE + text, end="\n" if is_finished else "", file=sys.stderr, flush=True)
        else:
            self.next_update_time = time.monotonic() + LOG_INTERVAL
            print(text, file=sys.stderr, flush=True)


def print_error(message: str) -> None:
    """Print `message` on stderr, in place of any progress line."""
    prefix = CLEAR_LINE if sys.stderr.isatty() else ""
    print(f"{prefix}diffmodes: {escape_control_characters(message)}", file=sys.stderr)


def replace_parameter_names(text: str, parameter_names: Container[str]) -> str:
    """Rewrite the `parameter_names` that a message has in backticks as flags: `window=90` becomes --window 90."""

    def format_flag(match: re.Match[str]) -> str:
        if match["name"] not in parameter_names:
            return match[0]
        flag = "--" + match["name"].replace("_", "-")
        return flag if match["value"] in (None, "True") else f"{flag} {match['value']}"

    return PARAMETER_PATTERN.sub(format_flag, text)
