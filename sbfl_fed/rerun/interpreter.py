"""The flags of Python itself that can change a test's outcome, which reruns must therefore repeat."""

import re
from collections.abc import Iterable, Sequence
from getopt import GetoptError, getopt
from itertools import takewhile

PYTHONS_OPTIONS = "bBc:dEhiIm:OPqRsStuvVW:xX:"
REPEATED = re.compile(r"-O|-b|-W.+|-X(dev|warn_default_encoding|utf8(=[01])?|int_max_str_digits=\d+)")


def flags_in(command: Sequence[str]) -> tuple[str, ...]:
    """Pick those flags out of an interpreter's command line, each as one word.

    `sys.flags` would mix in what variables have set, which a rerun must be able to unset.
    """
    own_words = list(takewhile(lambda word: not word.startswith(("-m", "-c")), command[1:]))
    try:
        options, _ = getopt(own_words, PYTHONS_OPTIONS, ["check-hash-based-pycs="])
    except GetoptError:  # a program that embeds Python has options of its own
        return ()
    return repeatable(option + value for option, value in options)


def repeatable(flags: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(REPEATED.fullmatch, flags))
