"""Cuts one function out of a file without parsing the file, since test files are long and few tests fail."""

import re

DEFINITION = re.compile(r"([ \t]*)(?:async )?def ")
STRING_FENCE = re.compile(r"\"\"\"|'''")


def function_lines(lines: list[str], first: int) -> list[str]:
    """The function that starts, decorators included, on line `first`; empty if there is none."""
    if first < 1:
        return []
    indent = None  # of the `def`, once it is found
    fence = ""  # the quotes of the multi-line string that is open
    for index in range(first - 1, len(lines)):
        text = lines[index]
        if not fence:
            code = text.lstrip()
            if indent is None:
                indent = len(match[1]) if (match := DEFINITION.match(text)) else None
            elif code and code[0] not in "#)]}\"'" and len(text) - len(code) <= indent:
                return lines[first - 1 : index]
        for found in STRING_FENCE.findall(text):
            if not fence:
                fence = found
            elif found == fence:
                fence = ""
    return lines[first - 1 :] if indent is not None else []
