"""Finds the lines that hold a word, in many files and for many words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "_\n" else ord(" ") for byte in range(256))
MAX_SCANS = 50  # of one file; after these, indexing its lines is cheaper


class WordSearch:
    def __init__(self, lines: Mapping[str, Sequence[str]]) -> None:
        self._texts = {file: _spaced("\n".join(texts)) for file, texts in lines.items()}
        self._files: defaultdict[bytes, list[str]] = defaultdict(list)
        for file, text in self._texts.items():
            for word in set(text.split()):
                self._files[word].append(file)
        self._scans = Counter[str]()
        self._indexes: dict[str, dict[bytes, list[int]]] = {}

    def files_with(self, word: str) -> list[str]:
        return self._files.get(_spaced(word), [])

    def find(self, word: str) -> Iterator[tuple[str, int]]:
        """Each file and line that holds `word` as a whole word."""
        for file in self.files_with(word):
            for line in self.lines_with(word, file):
                yield file, line

    def lines_with(self, word: str, file: str) -> list[int]:
        self._scans[file] += 1
        if self._scans[file] <= MAX_SCANS:
            return _scan(self._texts[file], _spaced(word))
        if file not in self._indexes:
            self._indexes[file] = _index(self._texts[file])
        return self._indexes[file].get(_spaced(word), [])


def _spaced(text: str) -> bytes:
    """The text with a space for everything but words and line ends."""
    return text.encode("utf-8", "replace").translate(SEPARATORS)


def _scan(text: bytes, word: bytes) -> list[int]:
    lines: list[int] = []
    line, counted = 1, 0
    start = text.find(word)
    while start >= 0:
        end = start + len(word)
        if not text[max(start - 1, 0) : start].strip() and not text[end : end + 1].strip():
            line += text.count(b"\n", counted, start)
            counted = start
            if line not in lines[-1:]:
                lines.append(line)
        start = text.find(word, end)
    return lines


def _index(text: bytes) -> dict[bytes, list[int]]:
    index = defaultdict(list)
    for line, words in enumerate(text.split(b"\n"), 1):
        for word in set(words.split()):
            index[word].append(line)
    return index
