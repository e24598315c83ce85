"""Works out from a command line whether it starts Python, and whether that Python can be recorded.

Recording starts through PYTHONPATH, which the child then restores. So the variable may be changed only where every
program that will see it either restores it or pays it no attention.
"""

from __future__ import annotations

import sys

from sbfl_fed.project.unpatched import WINDOWS, System, is_file, read_bytes

NO_PYTHON, RECORDABLE = "no Python", "recordable"
# Any other verdict says why the test's record has a gap.
IGNORES_ENVIRONMENT = "started Python with -I, -E or -S, which cannot be recorded"
BEHIND_SHELL = "started Python through a shell script or command that cannot be followed"

SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
# These start the command that follows their own options.
LAUNCHERS = (
    *("env", "exec", "command", "time", "timeout", "nice", "nohup", "setsid", "stdbuf", "xargs", "xvfb-run"),
    *("uv", "poetry", "pdm", "hatch", "pipenv", "mpirun", "mpiexec", "taskset"),
)
# These neither show nor pass on their environment.
INDIFFERENT = (
    *("cd", "echo", "printf", "cat", "grep", "head", "tail", "sort", "uniq", "wc", "cut", "tr", "tee", "sed", "diff"),
    *("true", "false", "sleep", "exit", "wait", "test", "[", "mkdir", "rm", "cp", "mv", "touch", "ls", "yes", "ulimit"),
)
SCRIPT_BYTES = 4096  # of a program, that are read to see what it is
_SCRIPTS_FOLDER = sys.prefix + "/Scripts"


class CommandReader:
    def __init__(self, folder: str, search_path: str) -> None:
        """Take the working directory and the PATH that the command will have."""
        self._folder, self._search_path = folder, search_path

    def verdict(self, words: list[str]) -> str:
        """Judge a program and its arguments."""
        if not words:
            return NO_PYTHON
        name = _program_name(words[0])
        if _is_python(name):
            return _verdict_on_options(words[1:])
        if name in LAUNCHERS:
            return self._verdict_on_launcher(words)
        if name not in SHELLS:
            return self._verdict_on_script(self._find(words[0]))
        for position, word in enumerate(words[1:-1], 1):
            if word.startswith("-") and word.endswith("c"):
                return self.verdict_on_shell(words[position + 1])
        scripts = [word for word in words[1:] if not word.startswith("-")]
        text = read_bytes(System.path.join(self._folder, scripts[0]), SCRIPT_BYTES) if scripts else None
        return self._verdict_on_shell_script(text or b"")

    def verdict_on_shell(self, text: str) -> str:
        """Judge a shell's command line."""
        try:
            commands = split_commands(text)
        except ValueError:
            return BEHIND_SHELL if "python" in text else NO_PYTHON
        verdicts = [self.verdict(words) for words in commands]
        substitutes = "`" in text or "$(" in text
        if all(verdict == NO_PYTHON for verdict in verdicts):
            hides_python = "python" in text.lower() and (substitutes or any("$" in words[0] for words in commands))
            return BEHIND_SHELL if hides_python else NO_PYTHON
        for words, verdict in zip(commands, verdicts, strict=True):
            if verdict == NO_PYTHON and words[0] not in INDIFFERENT and not _sets_shell_options(words):
                return BEHIND_SHELL
            if verdict not in (NO_PYTHON, RECORDABLE):
                return verdict
        names_variable = any(form in text for form in ("$PYTHONPATH", "{PYTHONPATH", "PYTHONPATH=", "%PYTHONPATH"))
        return BEHIND_SHELL if substitutes or names_variable else RECORDABLE

    def _verdict_on_launcher(self, words: list[str]) -> str:
        for position, word in enumerate(words[1:], 1):
            is_own_argument = word.startswith("-") or "=" in word or word[:1].isdigit() or word == "run"
            if not is_own_argument:
                verdict = self.verdict(words[position:])
                resets = any(each in ("-", "-i") or each.startswith("PYTHONPATH") for each in words[1:position])
                return BEHIND_SHELL if resets and verdict == RECORDABLE else verdict
        return NO_PYTHON

    def _verdict_on_script(self, path: str | None) -> str:
        if WINDOWS:  # console scripts are small executables beside the interpreter
            return RECORDABLE if path else NO_PYTHON
        head = (path and read_bytes(path, SCRIPT_BYTES)) or b""
        if not head.startswith(b"#!"):
            return NO_PYTHON
        words = System.fsdecode(head[2:].partition(b"\n")[0]).split()
        for position, word in enumerate(words):
            if _is_python(_program_name(word)):
                return _verdict_on_options(words[position + 1 :])
        if head.startswith(b"#!/bin/sh\n'''exec' "):  # how installers start an interpreter with a long path
            return RECORDABLE
        return self._verdict_on_shell_script(head) if any(_program_name(w) in SHELLS for w in words) else NO_PYTHON

    def _verdict_on_shell_script(self, script: bytes) -> str:
        if b"python" not in script.lower():
            return NO_PYTHON
        if len(script) >= SCRIPT_BYTES:
            return BEHIND_SHELL
        lines = [line for line in System.fsdecode(script).splitlines() if not line.lstrip().startswith("#")]
        text = "\n".join(lines)
        try:
            verdict = self.verdict_on_shell(text)
        except RecursionError:  # the script starts itself
            return BEHIND_SHELL
        return BEHIND_SHELL if verdict == NO_PYTHON and "python" in text else verdict

    def _find(self, program: str) -> str | None:
        if WINDOWS:
            candidates = [f"{_SCRIPTS_FOLDER}/{_program_name(program)}.exe"]
        elif "/" in program:
            candidates = [System.path.join(self._folder, program)]
        else:
            candidates = [f"{folder}/{program}" for folder in self._search_path.split(":")]
        return next(filter(is_file, candidates), None)


def split_commands(text: str) -> list[list[str]]:
    """Split a shell's command line into simple commands, without their redirections and leading assignments."""
    from shlex import shlex

    tokens = shlex(text.replace("\\\n", " ").replace("\n", " ; "), posix=not WINDOWS, punctuation_chars=True)
    tokens.whitespace_split = True
    tokens.commenters = ""
    commands: list[list[str]] = [[]]
    for token in tokens:
        is_operator = token and not token.strip("();|&<>")
        if is_operator and ("<" in token or ">" in token):
            next(tokens, None)
        elif is_operator:
            commands.append([])
        elif commands[-1] or "=" not in token:
            commands[-1].append(token.strip('"'))
    return [words for words in commands if words]


def _sets_shell_options(words: list[str]) -> bool:
    return words[0] == "set" and len(words) > 1


def _program_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")


def _is_python(name: str) -> bool:
    return name.rstrip("0123456789.tw") in ("python", "py")


def _verdict_on_options(arguments: list[str]) -> str:
    """Read an interpreter's options, which may be joined, as in `-Es`."""
    remaining = iter(arguments)
    for argument in remaining:
        if not argument.startswith("-") or argument in ("-", "--"):
            break
        if argument.startswith("--"):
            continue
        for position, letter in enumerate(argument[1:], 2):
            if letter in "IES":
                return IGNORES_ENVIRONMENT
            if letter in "cm":
                return RECORDABLE
            if letter in "WX":  # its value is the rest of this argument, or else the next
                if position == len(argument):
                    next(remaining, None)
                break
    return RECORDABLE
