"""Why something failed, in one line that can be published: it holds no path of the machine."""

import re
from pathlib import Path

import pytest

# A history repeats a cause for each case and each night.
_LONGEST = 300
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FOLDERS = re.compile(
    r"""
    (?<![\w.)\]]) (?:[A-Za-z]:|~)? [/\\]+       # the start of an absolute path, or of a URL's host
    (?: [^\s/\\'"]+                             # a folder's name,
        (?:[ ][^\s/\\'"]+ (?<![~:=(.])){0,2}    # of up to three words, none of which starts another path
        [/\\]+ )+
    """,
    re.VERBOSE,
)


def report_cause(report: pytest.CollectReport | pytest.TestReport, root: Path) -> str:
    if crash := getattr(report.longrepr, "reprcrash", None):
        return _one_line(crash.message.removeprefix("Failed: "), root)
    # An error of import or of a missing fixture comes only as text, in which pytest marks the exception with E.
    text = _COLOUR.sub("", str(report.longrepr))
    marked = re.findall(r"(?m)^E +(\S.*)", text)
    return _one_line(marked[-1] if marked else text, root)


def error_cause(error: BaseException, root: Path) -> str:
    return _one_line(f"{type(error).__name__}: {error}", root)


def _one_line(message: str, root: Path) -> str:
    # A line that ends in a colon only announces the next.
    line = re.sub(r":\s*\n\s*", ": ", _COLOUR.sub("", message)).strip().partition("\n")[0]
    for folder, stand_in in ((root, "."), (Path.home(), "~")):
        if folder.name:
            line = re.sub(rf"(?<![\w.]){re.escape(str(folder))}(?![\w-])", stand_in, line)
    # Undecodable bytes of a file's name could not be written as UTF-8.
    line = _FOLDERS.sub(".../", line).encode(errors="replace").decode().rstrip(".: ")
    return line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"
