"""Text in which each field opens with a tag: MEDLINE, RIS, Web of Science and AMiner."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

from spreadcast.errors import InputError
from spreadcast.readers.text import read_text


class Fields:
    """One record's tags and values in order. A value keeps the line breaks of its wrapping."""

    def __init__(self, pairs: list[tuple[str, str]]) -> None:
        self.pairs = pairs
        self._by_tag: dict[str, list[str]] = {}
        for tag, value in pairs:
            if value:
                self._by_tag.setdefault(tag, []).append(value)

    def all(self, *tags: str) -> list[str]:
        """Every value of these tags."""
        return [value for tag in tags for value in self._by_tag.get(tag, ())]

    def first(self, *tags: str) -> str:
        """The first value of the first of these tags that has one, or else empty text."""
        for tag in tags:
            if tag in self._by_tag:
                return self._by_tag[tag][0]
        return ""


def tagged_records(path: Path, tag: str, opens: str, closes: str | None = None) -> Iterator[Fields]:
    """Yield the records of a file.

    Args:
        tag: A pattern for the start of a field's line, whose one group is the tag.
        opens: A pattern for the tags that begin a record.
        closes: The tag that ends a record, in formats that have one.
    """
    text = "\n" + read_text(path)
    begins = re.compile(opens).fullmatch
    # Files that were joined end to end carry byte-order marks in the middle.
    tags = re.finditer(f"\n\ufeff?{tag}", text)
    is_opener: dict[str, bool] = {}
    pairs: list[tuple[str, str]] = []
    start = 0

    def broken(position: int, problem: str) -> InputError:
        line = text.count("\n", 0, position + 1)
        return InputError(
            f"{path}, line {line}: {problem}, so the file is cut off or damaged. "
            "Export it again, or delete that record."
        )

    for field, following in pairwise(chain(tags, [None])):
        assert field is not None
        name = field[1]
        if name not in is_opener:
            is_opener[name] = bool(begins(name))
        if is_opener[name]:
            if pairs and closes:
                break
            if pairs:
                yield Fields(pairs)
            pairs, start = [], field.start()
        elif name == closes:
            if not pairs:
                raise broken(field.start(), "the record that ends here has no first line")
            yield Fields(pairs)
            pairs = []
            continue
        elif not pairs:
            continue
        pairs.append((name, text[field.end() : following and following.start()].strip()))
    if pairs and closes:
        raise broken(start, f"the record that starts here has no closing {closes} line")
    if pairs:
        yield Fields(pairs)
