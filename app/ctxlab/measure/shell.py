"""What a shell command does, as far as its words show."""

import re
import shlex

_FILE_PROGRAMS = {"cat", "nl", "head", "tail", "sed", "open"}
_REPORTING_PROGRAMS = _FILE_PROGRAMS | {
    *("ls", "tree", "find", "fd", "grep", "egrep", "rg", "wc", "stat", "file", "pwd", "cd", "echo"),
    *("sort", "uniq", "cut", "diff", "jq", "search_dir", "search_file", "find_file"),
}
_KNOWN_PROGRAMS = _REPORTING_PROGRAMS | {"git", "str_replace_editor"}
_PLAIN_FIRST_WORD = re.compile(r" *([A-Za-z][\w./-]*) ")
_REPORTING_GIT = {"status", "log", "diff", "show", "blame", "grep", "ls-files", "rev-parse"}
_WRITING_OPTION = re.compile(r"-(exec|execdir|delete|ok|fprint)|--in-place.*|--output.*")
_OPERATOR = re.compile(r"[();<>|&]{2,}|[(>&]")  # any but a pipe or a plain input
_DISCARDED_ERRORS = re.compile(r"2>\s*(&1|/dev/null)")
_LONGEST_READ_COMMAND = 2000


def steps(command: str) -> list[list[str]]:
    """The simple commands of a line. One that reads a pipe ends with "|"."""
    if (program := _PLAIN_FIRST_WORD.match(command)) and program[1] not in _KNOWN_PROGRAMS:
        return []  # without the cost of a lexer
    lexer = shlex.shlex(
        _DISCARDED_ERRORS.sub("", command[:_LONGEST_READ_COMMAND].strip()).replace("\n", " ; "),
        posix=True,
        punctuation_chars=True,
    )
    lexer.whitespace_split, lexer.commenters = True, ""
    found: list[list[str]] = []
    words: list[str] = []
    piped = False
    try:
        for word in lexer:
            if word not in ("|", "&&", "||", ";"):
                words.append(word)
            elif words:
                found.append([*words, "|"] if piped else words)
                words, piped = [], word == "|"
            first = (found[0] if found else words)[:1]
            if first == ["str_replace_editor"] and len(words) > 3:
                return [words]  # the rest may be a whole file
            if len(words) == 1 and words[0] not in _KNOWN_PROGRAMS:
                return []
            if len(words) == 2 and words[0] == "git" and words[1] not in _REPORTING_GIT:
                return []  # the rest may be a long message
    except ValueError:
        return []
    if len(command) > _LONGEST_READ_COMMAND:
        return []
    if words:
        found.append([*words, "|"] if piped else words)
    return found


def only_reports(step: list[str]) -> bool:
    """Whether a simple command is known to read or list things and to change nothing."""
    program, *words = step
    if any(_OPERATOR.fullmatch(word) or "`" in word or _WRITING_OPTION.fullmatch(word) for word in words):
        return False
    if program == "git":
        return bool(words) and words[0] in _REPORTING_GIT
    return program in _REPORTING_PROGRAMS and not (
        program == "sed" and any(re.match(r"-\w*i", w) for w in words)
    )


def file_shown(reporting: list[list[str]]) -> tuple[str, bool]:
    """The one file that steps which only report print, if any, and whether they print only part of it."""
    moves = reporting[0][0] == "cd" and len(reporting) > 1
    folder = reporting[0][-1] + "/" if moves else ""
    (program, *words), *later = reporting[1:] if moves else reporting
    operands = [word for word in words if not word.startswith("-") and not word.isdigit()]
    if program == "sed":
        operands = operands[1:]  # the first is its script
    trimmed_only = all(step[0] in ("sed", "head", "tail") and "|" in step for step in later)
    if (
        program not in _FILE_PROGRAMS
        or len(operands) != 1
        or not trimmed_only
        or set("*?$") & set(operands[0])
    ):
        return "", False
    path = operands[0] if operands[0].startswith(("/", "~")) else folder + operands[0]
    return path, program not in ("cat", "nl") or bool(later)
