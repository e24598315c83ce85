"""Signals from the words that a failure shares with the code."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from sbfl_fed.ranking.attention import attend
from sbfl_fed.ranking.evidence import Evidence, FailingTest, even_sample
from sbfl_fed.ranking.scaling import min_max
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.ranking.suspects import numbered
from sbfl_fed.results import Place
from sbfl_fed.source.statements import Statement
from sbfl_fed.source.words import spelling, words_in
from sbfl_fed.spectra.spectrum import Indices, Values, sum_by

MAX_TEST_NAMES = 3000  # enough to tell which words are common
MAX_TEXT = 3000
BLOCK_LINES = 5
MAX_MESSAGE_READ = 300
COMMONPLACE = words_in("error exception None value result name type str string int float bool list dict tuple set")
# What pytest itself writes around the values of a failed assertion. Much of it depends on -v.
PYTEST_PHRASES = re.compile(
    r"(?:\.\.\.Full output truncated|Full diff:|Use -v|Strings contain only whitespace|Both sets are equal"
    r"|(?:Omitting|Skipping) \d+ identical|Extra items in the (?:left|right) set).*"
    r"|(?:Common|Differing|Matching) (?:items|attributes):|Drill down into differing attribute|At index \d+ diff:"
    r"|(?:Left|Right) contains \w+ more items?(?:, first extra item)?:"
)


class Bags(NamedTuple):
    """Bags of words: `documents[n]` holds `words[n]`. `of_suspect` gives each suspect's document."""

    documents: Indices
    words: Indices
    vocabulary: dict[str, int]
    spelt: list[str]
    rarity: Values
    of_suspect: Indices


def _bags(word_sets: Iterable[frozenset[str]], of_suspect: Indices) -> Bags:
    sets = [sorted(words) for words in word_sets]
    flat = [word for words in sets for word in words]
    vocabulary = {word: number for number, word in enumerate(dict.fromkeys(flat))}
    words = np.array([vocabulary[word] for word in flat], np.intp)
    documents = np.repeat(np.arange(len(sets)), [len(words) for words in sets])
    rarity = np.log((len(sets) + 1) / (np.bincount(words, minlength=len(vocabulary)) + 0.5)) / math.log(len(sets) + 2)
    return Bags(documents, words, vocabulary, list(vocabulary), rarity, of_suspect)


def _statement_bags(evidence: Evidence) -> Bags:
    return _bags(map(words_in, evidence.texts), np.arange(len(evidence)))


def _block_bags(evidence: Evidence) -> Bags:
    """A statement with the comments above it and the start of its block."""

    def block(place: Place, statement: Statement) -> frozenset[str]:
        lines, first = evidence.source.files[place.file].lines, statement.line - 1
        while first and lines[first - 1].lstrip().startswith("#"):
            first -= 1
        return words_in(" ".join(lines[first : min(statement.last_line, statement.end_line + BLOCK_LINES)]))

    return _bags(map(block, evidence.places, evidence.statements), np.arange(len(evidence)))


def _one_of_each_function(evidence: Evidence) -> list[int]:
    """The position of one suspect in each function, in the order of the functions' numbers."""
    return list({number: position for position, number in enumerate(evidence.functions.tolist())}.values())


def _name_bags(evidence: Evidence) -> Bags:
    names = (evidence.places[position].function for position in _one_of_each_function(evidence))
    return _bags(map(words_in, names), evidence.functions)


def _body_bags(evidence: Evidence) -> Bags:
    def body(position: int) -> frozenset[str]:
        function, source = evidence.statements[position].function, evidence.source.files[evidence.places[position].file]
        return words_in(source.text(function, with_blocks=True)[:MAX_TEXT]) if function else frozenset()

    return _bags(map(body, _one_of_each_function(evidence)), evidence.functions)


def _asked(evidence: Evidence, text_of: Callable[[FailingTest], str]) -> dict[str, float]:
    """For each word, the share of the failures whose text has it."""
    counts = Counter(word for test in evidence.failures for word in words_in(text_of(test)[:MAX_TEXT]))
    return {word: counts[word] / len(evidence.failures) for word in sorted(counts)}


def _test_name(test: str) -> str:
    return test.partition("::")[2].partition("[")[0]


def _name_query(evidence: Evidence) -> dict[str, float]:
    """The words of the failing tests' names. One that is in most tests' names weighs little."""
    tests = evidence.spectrum.tests
    names = {_test_name(test.id) for test in even_sample(tests, MAX_TEST_NAMES)}
    uses = Counter(word for name in names for word in words_in(name))
    asked = _asked(evidence, lambda test: _test_name(test.result.id))
    return {word: share * (1 - math.log(uses[word] or 1) / math.log(len(names) + 2)) for word, share in asked.items()}


def _case_query(evidence: Evidence) -> dict[str, float]:
    """What sets this failure apart: its name, and the words of its failing line that its file seldom uses."""
    source = evidence.source.run.test_sources.get(evidence.failures[0].result.file, b"").lower()
    commonest = math.log(3 * (source.count(b"def ") + 2))
    query = dict(evidence.shared(_name_query))
    for word, share in _asked(evidence, lambda test: test.case).items():
        rarity = max(1 - math.log(source.count(word.encode()) or 1) / commonest, 0)
        query[word] = query.get(word, 0) + share * rarity
    return query


def _message(test: FailingTest) -> str:
    return PYTEST_PHRASES.sub("", test.failure.message)[:MAX_MESSAGE_READ]


def _message_query(evidence: Evidence) -> dict[str, float]:
    return _asked(evidence, lambda test: f"{_message(test)} {' '.join(test.failure.type_names)}")


def _message_words(evidence: Evidence) -> dict[str, float]:
    return _asked(evidence, _message)


def _body_query(evidence: Evidence) -> dict[str, float]:
    return _asked(evidence, lambda test: test.text)


Query = Callable[[Evidence], dict[str, float]]


def _relevance(evidence: Evidence, query: Query, bags: Bags) -> Values:
    """For each word of the code: the attention that it gets, times its value, which is its rarity."""
    asked = evidence.shared(query)
    near, shares = attend(list(asked), bags.spelt)
    relevance = np.zeros(len(bags.vocabulary))
    relevance[[bags.vocabulary[word] for word in near]] = np.array(list(asked.values())) @ shares
    return relevance * bags.rarity


def _matching(name: str, query: Query, bags_of: Callable[[Evidence], Bags], subject: str) -> Signal:
    """Make the signal for how well a query matches one kind of document, which its description calls `subject`."""

    def relevance(evidence: Evidence) -> Values:
        return _relevance(evidence, query, evidence.shared(bags_of))

    def measure(evidence: Evidence) -> Values:
        bags = evidence.shared(bags_of)
        totals = sum_by(bags.documents, evidence.shared(relevance)[bags.words], len(evidence))
        return min_max(totals[bags.of_suspect], 0, max(float(totals.max()), 0.7))

    def shared_stems(evidence: Evidence, position: int) -> list[str]:
        """The words in both the suspect's bag and the query, most relevant first."""
        bags, relevances = evidence.shared(bags_of), evidence.shared(relevance)
        start, end = np.searchsorted(bags.documents, bags.of_suspect[position] + np.arange(2))
        same = [word for word in bags.words[start:end].tolist() if bags.spelt[word] in evidence.shared(query)]
        return [bags.spelt[word] for word in sorted(same, key=relevances.item, reverse=True)]

    def is_reason(evidence: Evidence, position: int) -> bool:
        """Whether the shared word says something: a test is bound to name the function that it calls."""
        stems = shared_stems(evidence, position)
        return bool(stems) and stems[0] not in COMMONPLACE | words_in(evidence.places[position].function)

    def describe(evidence: Evidence, position: int) -> str:
        stems = shared_stems(evidence, position)
        other = "the failure" if query is _message_query else "the test"
        if not stems:
            return f"{subject} has words like those of {other}"
        stem = stems[0]
        if query is _message_query and stem not in evidence.shared(_message_words):
            other = "the type of a value in the test"
        return f'{subject} shares "{_in_full(evidence, position, stem)}" with {other}'

    return Signal(name, measure, describe, is_reason=is_reason)


def _in_full(evidence: Evidence, position: int, stem: str) -> str:
    """A stem as the suspect, or else its function, spells it."""
    place, function = evidence.places[position], evidence.statements[position].function
    body = evidence.source.files[place.file].text(function, with_blocks=True) if function else ""
    return spelling(stem, f"{evidence.texts[position]} {place.function} {body}")


def file_matches(evidence: Evidence) -> Values:
    """The share of the words in a suspect's file name that are in the failing tests' file names."""
    asked = _asked(evidence, lambda test: test.result.id.partition("[")[0].rpartition("/")[2])
    files = list(dict.fromkeys(place.file for place in evidence.places))
    stems = [words_in(file.removesuffix("/__init__.py").rpartition("/")[2]) for file in files]
    shares = [sum(asked.get(word, 0) for word in sorted(stem)) / max(len(stem), 1) for stem in stems]
    return np.array(shares)[numbered(place.file for place in evidence.places)]


SIGNALS = [
    _matching("case_in_function_name", _case_query, _name_bags, "its function's name"),
    _matching("case_in_function", _case_query, _body_bags, "its function"),
    _matching("case_in_block", _case_query, _block_bags, "it"),
    _matching("name_in_function_name", _name_query, _name_bags, "its function's name"),
    _matching("name_in_statement", _name_query, _statement_bags, "it"),
    _matching("message_in_statement", _message_query, _statement_bags, "it"),
    _matching("body_in_function_name", _body_query, _name_bags, "its function's name"),
    _matching("body_in_function", _body_query, _body_bags, "its function"),
    Signal("file_matches", file_matches, "the test is named after its file", is_reason=False),
]
