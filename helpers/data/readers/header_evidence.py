"""Decide whether a row contains column names or data."""

import itertools
import re
from collections import Counter
from collections.abc import Callable

from helpers.data.readers import cells, numbers
from helpers.data.readers.cells import Row
from helpers.data.readers.dates import YEAR

# A column name may be a question, as in a survey, but is seldom a statement.
SENTENCE = re.compile(r"(?s)(\S+\s+){2,}\S+[.!]|(\S+\s+){11,}\S*[^\s?:)]|.{4,}[。！]")
GENERIC_WORD = (
    "abstract|address|answer|author|body|caption|category|chapter|city|class|code|comment"
    "|content|country|customer|description|document|feedback|file|first|full|headline|id"
    "|image|input|item|label|last|line|lyric|message|movie|name|note|output|phrase|post"
    "|product|prompt|question|quote|response|review|sentence|sentiment|source|summary"
    "|surname|tag|target|text|title|topic|tweet|type|url|user|value|word"
)
GENERIC_NAME = re.compile(
    rf"(?i)(?:(?:{GENERIC_WORD})s?[ _-]?){{1,3}}|[a-z_]+_(?:{GENERIC_WORD})s?|[xy]|[a-z]\d"
    "|(?:文本|内容|评论|评价|标题|正文|句子|标签|类别|名称|姓名|摘要|问题|回答){1,2}"
)
IDENTIFIER = re.compile(r"(?i)[a-z]|[a-z]+(?:_[a-z]+)+")
MIN_ROWS_FOR_STATISTICS = 10


def is_data_row(row: Row, next_row: Row) -> bool:
    """Whether it has numbers or dates, other than those that can be column names."""
    indices: list[int] = []
    for index, cell in enumerate(row):
        if cells.is_value(cell):
            is_column_number = cell in (str(len(indices)), str(len(indices) + 1))
            if not (is_column_number or YEAR.fullmatch(cell) or cells.is_date(cell)):
                return True
            indices.append(index)
    if not indices:
        return False
    values = [row[index] for index in indices]
    below = [next_row[index] for index in indices if index < len(next_row)]
    has_label = len(values) < len(row)
    if values in ([str(start + n) for n in range(len(values))] for start in (0, 1)):
        has_fractions = any(re.search(r"\d[.,]\d", cell) for cell in below)
        return not (row[0] == "" or (len(values) > 3 and (has_label or has_fractions)))
    if not any(map(cells.is_value, below)):
        return True
    if all(map(cells.is_date, values)):
        return any(map(cells.is_date, below))
    if not all(map(YEAR.fullmatch, values)) or all(map(YEAR.fullmatch, below)):
        return True
    if len(values) == 1:  # 2023 is a name above 1.5, but may be data above 950
        return not has_label or bool(re.fullmatch(r"\d{3,5}", below[0]))
    steps = {int(b) - int(a) for a, b in itertools.pairwise(values)}
    is_sequence = steps <= set(range(1, 11)) or steps <= set(range(-10, 0))
    return not (is_sequence and (has_label or len(values) > 2))


def is_text_header(row: Row, below: list[Row]) -> bool:
    """In a table without numbers, the first row is a header only on positive evidence."""
    repeats = sum(any(a == b != "" for a, b in zip(r, row, strict=False)) for r in below)
    if (len(row) > 1 and repeats > len(below) / 100) or any(map(SENTENCE.fullmatch, row)):
        return False
    return any(
        _is_column_name(name, list(filter(None, column)), len(row) > 1)
        for name, *column in itertools.zip_longest(row, *below, fillvalue="")
        if name and any(column)
    )


def _is_column_name(name: str, texts: list[str], has_other_columns: bool) -> bool:
    """Whether `name` lacks a property that nearly all the `texts` below it have."""
    has_context = has_other_columns or any(" " in text for text in texts)
    is_identifier = has_context and IDENTIFIER.fullmatch(name)
    if is_identifier and not any(map(IDENTIFIER.fullmatch, texts)):
        return True
    properties: list[Callable[[str], object]] = [
        lambda text: text.lower() in cells.BOOLEANS,
        lambda text: cells.is_value(numbers.expand_multiplier(text)),
        numbers.UNIT.match,
        lambda text: not GENERIC_NAME.fullmatch(text),
    ]
    if len(texts) >= MIN_ROWS_FOR_STATISTICS and (has_other_columns or is_identifier):
        counts = Counter([name, *texts])
        properties += [
            lambda text: re.search(r"\d", text),
            lambda text: text[0].isupper(),
            lambda text: len(text) > 2 * len(name),
            # In a single column, a unique first value may be a rare category.
            lambda text: has_other_columns and counts[text] > 1,
        ]
    return any(
        not has_property(name)
        and sum(map(bool, map(has_property, texts))) >= 0.9 * len(texts)
        for has_property in properties
    )
