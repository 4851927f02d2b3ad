"""Numbers with units, as facts state them: "$1,200", "three hours", "5.5 km"."""

import re
from dataclasses import dataclass
from decimal import Decimal

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {
    **{word: n for n, word in enumerate(f"{_UNITS} sixteen seventeen eighteen nineteen".split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), start=2)},
}
_QUANTITY = re.compile(r"([$€£¥]?)\s*(\d{1,3}(?:,\d{3})+|\d{1,15})(\.\d{1,6})?[\s-]*(%|[^\W\d_][^\d]*)?")
_WORD = re.compile(
    rf"\b(?:({_TENS.replace(' ', '|')})[- ](?=\w))?({'|'.join(NUMBER_WORDS)})\b", re.IGNORECASE
)
_CURRENCIES = {"dollar": "$", "buck": "$", "usd": "$", "euro": "€", "eur": "€"}
_SCALES = re.compile(r"(?:\b|\d)(?:k|hundred|thousand|million|billion|dozen|half|quarter)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Quantity:
    amount: Decimal
    currency: str = ""
    unit: str = ""

    @property
    def dimension(self) -> str:
        """Equal for quantities that can be added."""
        return self.currency + self.unit.lower().removesuffix("s")

    def __str__(self) -> str:
        whole = self.amount == self.amount.to_integral_value()
        digits = ",.0f" if whole else ",.2f" if self.currency else ",f"
        number = format(self.amount.normalize(), digits)
        return f"{self.currency}{number}{'' if self.unit == '%' else ' '}{self.unit}".strip()


def with_digits(text: str) -> str:
    """Rewrite the number words below a hundred as digits."""

    def digits(match: re.Match[str]) -> str:
        return str(sum(NUMBER_WORDS[word.lower()] for word in match.groups() if word))

    return _WORD.sub(digits, text)


def parse_quantity(value: str) -> Quantity | None:
    """Read a value that is one plain number with an optional unit. Anything else gives None."""
    match = _QUANTITY.fullmatch(with_digits(value).strip())
    if match is None or _SCALES.search(value):
        return None
    currency, whole, fraction, unit = (part or "" for part in match.groups())
    if symbol := _CURRENCIES.get(unit.strip().lower().removesuffix("s")):
        currency, unit = symbol, ""
    return Quantity(Decimal(whole.replace(",", "") + fraction), currency, unit.strip())
