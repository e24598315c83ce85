"""Signals from the words that a failure shares with the code."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from sbfl_fed.ranking.attention import attend
from sbfl_fed.ranking.evidence import Evidence, FailingTest, numbered
from sbfl_fed.ranking.scaling import min_max
from sbfl_fed.ranking.signals.signal import Signal
from sbfl_fed.source.words import IDENTIFIER, identifier_words, strings_in, words_in
from sbfl_fed.spectra.spectrum import Indices, Values, sum_by

MAX_TEST_NAMES = 2000  # enough to tell which words are common
MAX_TEXT = 3000
NAMING = {"__init__", "__new__", "__call__", "__post_init__"}


class Bags(NamedTuple):
    """Documents as pairs of a document and a word, and each suspect's document."""

    documents: Indices
    words: Indices
    vocabulary: dict[str, int]
    rarity: Values
    of_suspect: Indices


def _bags(word_sets: Iterable[set[str]], of_suspect: Indices) -> Bags:
    sets = [sorted(words) for words in word_sets]
    flat = [word for words in sets for word in words]
    vocabulary = {word: number for number, word in enumerate(dict.fromkeys(flat))}
    words = np.array([vocabulary[word] for word in flat], np.intp)
    documents = np.repeat(np.arange(len(sets)), [len(words) for words in sets])
    rarity = np.log((len(sets) + 1) / (np.bincount(words, minlength=len(vocabulary)) + 0.5)) / math.log(len(sets) + 2)
    return Bags(documents, words, vocabulary, rarity, of_suspect)


def _statement_bags(evidence: Evidence) -> Bags:
    return _bags(map(words_in, evidence.texts), np.arange(len(evidence)))


def _first_of_functions(evidence: Evidence) -> list[int]:
    return list({number: position for position, number in enumerate(evidence.functions.tolist())}.values())


def _name_bags(evidence: Evidence) -> Bags:
    names = (evidence.places[position].function for position in _first_of_functions(evidence))
    return _bags(map(words_in, names), evidence.functions)


def _body_bags(evidence: Evidence) -> Bags:
    def body(position: int) -> set[str]:
        function, source = evidence.statements[position].function, evidence.source.files[evidence.places[position].file]
        return words_in(source.text(function, with_blocks=True)[:MAX_TEXT]) if function else set()

    return _bags(map(body, _first_of_functions(evidence)), evidence.functions)


def _asked(evidence: Evidence, text_of: Callable[[FailingTest], str]) -> dict[str, float]:
    counts = Counter(word for test in evidence.failures for word in words_in(text_of(test)[:MAX_TEXT]))
    return {word: counts[word] / len(evidence.failures) for word in sorted(counts)}


def _test_name(test: str) -> str:
    return test.partition("::")[2].partition("[")[0]


def _name_query(evidence: Evidence) -> dict[str, float]:
    """A word in most tests' names says little about one."""
    names = list(dict.fromkeys(_test_name(test.id) for test in evidence.spectrum.tests))
    names = names[:: -(-len(names) // MAX_TEST_NAMES)]
    uses = Counter(word for name in names for word in words_in(name))
    asked = _asked(evidence, lambda test: _test_name(test.result.id))
    return {word: share * (1 - math.log(uses[word] or 1) / math.log(len(names) + 2)) for word, share in asked.items()}


def _line_query(evidence: Evidence) -> dict[str, float]:
    def text(test: FailingTest) -> str:
        parameters = test.result.id.partition("[")[2]
        return f"{parameters} {test.slice.failing_text or test.text} {test.slice.needed_text}"

    return _asked(evidence, text)


def _message_query(evidence: Evidence) -> dict[str, float]:
    return _asked(evidence, lambda test: f"{test.failure.message[:300]} {' '.join(test.failure.type_names)}")


def _body_query(evidence: Evidence) -> dict[str, float]:
    return _asked(evidence, lambda test: test.text)


Query = Callable[[Evidence], dict[str, float]]


def _relevance(evidence: Evidence, query: Query, bags: Bags) -> Values:
    """For each word of the code: the attention that it gets, times its value, which is its rarity."""
    asked = evidence.shared(query)
    near, shares = attend(list(asked), list(bags.vocabulary))
    relevance = np.zeros(len(bags.vocabulary))
    relevance[[bags.vocabulary[word] for word in near]] = np.array(list(asked.values())) @ shares
    return relevance * bags.rarity


def _matching(name: str, query: Query, bags_of: Callable[[Evidence], Bags], words: str) -> Signal:
    def relevance(evidence: Evidence) -> Values:
        return _relevance(evidence, query, evidence.shared(bags_of))

    def measure(evidence: Evidence) -> Values:
        bags = evidence.shared(bags_of)
        totals = sum_by(bags.documents, evidence.shared(relevance)[bags.words], len(evidence))
        return min_max(totals[bags.of_suspect], 0, max(float(totals.max()), 0.7))

    return Signal(name, measure, words)


def _own_name(function: str) -> str:
    """What a caller writes: a class's name for its constructor."""
    *owners, name = function.split(".")
    return owners[-1] if owners and name in NAMING else name


def _named_in(evidence: Evidence, text_of: Callable[[FailingTest], str]) -> Values:
    names = [_own_name(evidence.places[position].function) for position in _first_of_functions(evidence)]
    texts = [set(IDENTIFIER.findall(text_of(test))) for test in evidence.failures]
    shares: Values = np.mean([[name in text for name in names] for text in texts], axis=0)
    return shares[evidence.functions]


def name_within_test_name(evidence: Evidence) -> Values:
    """How much of the function's own name the test's name spells."""
    asked = _asked(evidence, lambda test: _test_name(test.result.id))
    names = [identifier_words(_own_name(evidence.places[p].function)) for p in _first_of_functions(evidence)]
    shares = [sum(asked.get(word, 0) for word in name) / max(len(name), 1) for name in names]
    return np.array(shares)[evidence.functions] ** 2


def file_matches(evidence: Evidence) -> Values:
    asked = _asked(evidence, lambda test: test.result.id.partition("[")[0].rpartition("/")[2])
    files = list(dict.fromkeys(place.file for place in evidence.places))
    stems = [words_in(file.removesuffix("/__init__.py").rpartition("/")[2]) for file in files]
    shares = [sum(asked.get(word, 0) for word in sorted(stem)) / max(len(stem), 1) for stem in stems]
    return np.array(shares)[numbered(place.file for place in evidence.places)]


def shares_string(evidence: Evidence) -> Values:
    strings = [strings_in(text) if "'" in text or '"' in text else set() for text in evidence.texts]

    def shares(test: FailingTest) -> Values:
        seen = "\n".join(
            [test.result.id, test.failure.message, *strings_in(test.slice.failing_text + test.slice.needed_text)]
        )
        return np.array([any(string in seen for string in each) for each in strings], float)

    return evidence.over_failures(shares)


SIGNALS = [
    _matching("name_in_function_name", _name_query, _name_bags, "its function's name echoes the test's"),
    _matching("name_in_function", _name_query, _body_bags, "its function echoes the test's name"),
    _matching("name_in_statement", _name_query, _statement_bags, "it echoes the test's name"),
    _matching("line_in_function_name", _line_query, _name_bags, "its function's name echoes the failing line"),
    _matching("line_in_function", _line_query, _body_bags, "its function echoes the test's failing line"),
    _matching("line_in_statement", _line_query, _statement_bags, "it echoes the test's failing line"),
    _matching("message_in_function_name", _message_query, _name_bags, "its function's name echoes the message"),
    _matching("message_in_function", _message_query, _body_bags, "its function echoes the failure's message"),
    _matching("message_in_statement", _message_query, _statement_bags, "it echoes the failure's message"),
    _matching("body_in_function_name", _body_query, _name_bags, "its function's name echoes the test"),
    _matching("body_in_function", _body_query, _body_bags, "its function echoes the test"),
    _matching("body_in_statement", _body_query, _statement_bags, "it echoes the test"),
    Signal(
        "called_by_failing_line",
        lambda e: _named_in(e, lambda t: t.slice.failing_text),
        "the failing line calls its function",
    ),
    Signal("called_by_test", lambda e: _named_in(e, lambda t: t.text), "the test calls its function"),
    Signal("named_by_test", name_within_test_name, "the test is named after its function"),
    Signal("file_matches", file_matches, "the test is named after its file"),
    Signal("shares_string", shares_string, "one of its strings appears in the failure"),
]
