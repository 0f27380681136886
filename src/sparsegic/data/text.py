"""Columns of text, held as their distinct spellings and a code for each row."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from sparsegic._arrays import Bools, Floats, Ints

MISSING_LEVEL = "(missing)"
_MISSING = ["NA", "N/A", "#N/A", "NaN", "NULL", "<NA>", ".", "?", "-", "--", ""]
MISSING = sorted({spelling for word in _MISSING for spelling in (word, word.lower(), word.capitalize())})
"""Spellings of a missing value in any column."""
GRADE = r"^(\++|\+/?-|-/?\+|±)$"
"""Beside such a level, dashes are grades too, and not gaps."""
DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8}T\d{4,6}|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{4}"
    r"|\d\d?[-/ ]?(?i:{months})[a-z]*[-/ ]?\d\d(\d\d)?|(?i:{months})[a-z]*\.? \d\d?,? \d{4})([T ]\d\d?:\d\d.*|Z)?$"
).replace("{months}", "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_SECONDS_IN_DAY = 86_400


@dataclass(frozen=True, eq=False)
class Text:
    levels: list[str]
    """Sorted, with MISSING_LEVEL for a gap."""
    codes: Ints
    declared: bool = False
    """Whether the user made the column categorical, so that it is never taken for numbers or dates."""

    @classmethod
    def of(cls, spellings: Sequence[str | None], codes: Ints, declared: bool = False) -> Text:
        """Spellings that are equal become one level."""
        named = [MISSING_LEVEL if spelling is None else spelling for spelling in spellings]
        place = {level: k for k, level in enumerate(sorted(set(named)))}
        return cls(list(place), np.array([place[name] for name in named], np.int64)[codes], declared)

    @classmethod
    def of_numbers(cls, numbers: Floats) -> Text:
        distinct, codes = np.unique(numbers, return_inverse=True)
        return cls.of([None if np.isnan(number) else f"{number:.15g}" for number in distinct.tolist()], codes, True)

    def with_gaps(self) -> Text:
        """With the spellings of a missing value as gaps."""
        missing = missing_spellings(any(re.match(GRADE, level) for level in self.levels))
        return Text.of([None if level in missing else level for level in self.levels], self.codes, self.declared)

    def counts(self, rows: Bools | slice = slice(None)) -> Ints:
        return np.bincount(self.codes[rows], minlength=len(self.levels))

    @property
    def holds_dates(self) -> bool:
        present = [level for level in self.levels[:: len(self.levels) // 100 + 1] if level != MISSING_LEVEL]
        return not self.declared and 2 * sum(re.match(DATE, level) is not None for level in present) > len(present)

    def days(self) -> Floats | None:
        """Days since 1970, if every date has its year first. In other spellings the day can pass for the month."""
        days = np.full(len(self.levels), np.nan)
        for k, level in enumerate(self.levels):
            if level != MISSING_LEVEL:
                try:
                    moment = datetime.fromisoformat(re.sub(r"^(\d{4})[/.](\d\d)[/.]", r"\1-\2-", level))
                except ValueError:
                    return None
                days[k] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_IN_DAY
        return days[self.codes]

    def matched_to(self, known: Collection[str]) -> Text:
        """With each level spelled as the known one that it stands for, such as 1 for 1.0, or a gap for NA."""
        meanings = Counter(map(_meaning, known))
        by_meaning = {meaning: level for level in known if meanings[meaning := _meaning(level)] == 1}
        missing = missing_spellings(any(re.match(GRADE, level) for level in known))
        spellings = [
            level if level in known else by_meaning.get(_meaning(level), None if level in missing else level)
            for level in self.levels
        ]
        return Text.of(spellings, self.codes, self.declared)


def missing_spellings(graded: bool) -> list[str]:
    return [spelling for spelling in MISSING if not (graded and spelling.startswith("-"))]


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def folded(level: str) -> str:
    """Without capitals and a final point, except in short codes such as the genotypes Aa and aa."""
    key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
    return key if len(key) > 2 else level


def _meaning(level: str) -> str | float:
    with suppress(ValueError):
        return float({"true": "1", "false": "0"}.get(level.lower(), level))
    return folded(tidy(level))
