"""Find e-mail addresses, phone numbers and secrets in other people's chats."""

import re
from collections.abc import Iterable

# Each pattern starts with a literal or a character class and repeats within bounds: the search then skips
# most of a text, and no text can make it slow.
_EMAIL = re.compile(
    r"@(?<=[\w+-]@)(?!\dx\.(?:png|jpe?g|webp|gif|svg)\b)(?<!\bgit@)(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}\b",
    re.IGNORECASE,
)
_DIGIT_RUN = re.compile(r"[0-9+(][0-9 ().+\u00a0\u2010-\u2013-]{6,400}[0-9]")
_GAP = r"[ .\u00a0\u2010-\u2013-]"
_PHONE = re.compile(
    rf"""(?<![\w.+/=-])(?:
        \+[1-9](?:{_GAP}?\(?\d\)?){{8,14}}                                     # international
      | (?:1{_GAP}?)?\(\d{{3}}\){_GAP}?\d{{3}}{_GAP}?\d{{4}}                   # (415) 555-0132
      | (?<!\d[ ])(?:1{_GAP})?\d{{3}}({_GAP})\d{{3}}\1\d{{4}}(?![ ]\d{{3}})    # 415-555-0132
      | \d{{3}}[ ]\d{{3}}-\d{{4}}                                              # 415 555-0132
      | (?<!\d[ ])\(?0[1-9]\d{{0,3}}\)?[ -]\d{{3,4}}[ -]?\d{{3,4}}(?<=[\d -]{{8}})  # 020 7946 0958
      | 0[1-9]([ .])\d\d(?:\2\d\d){{3}}(?![ .]\d)                              # 01 23 45 67 89
    )(?!\w|[.-]\d)""",
    re.VERBOSE | re.ASCII,
)
_CALLED = re.compile(
    r"\b(?:(?:tele)?phone|tel|mobile|cell|fax|whatsapp|(?:call|text|reach) (?:me|us))"
    r"(?: (?:number|no|is|at|on))*[ .:#\"'=]{1,6}$",
    re.IGNORECASE,
)
_SECRETS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY",
        r"sk-(?<!\wsk-)(?:[a-z]{32}|(?=[\w-]{0,80}[0-9A-Z])[\w-]{20})",  # OpenAI, Anthropic
        r"k_(?<=[sr]k_)(?:live|test)_[A-Za-z0-9]{16}",  # Stripe
        r"A[KS]IA[0-9A-Z]{16}\b",  # AWS
        r"AIza[\w-]{35}",  # Google
        r"gh[pousr]_[A-Za-z0-9]{30}",
        r"github_pat_\w{30}",
        r"glpat-[\w-]{20}",
        r"hf_[A-Za-z0-9]{30}",
        r"xox[abeprs]-[A-Za-z0-9-]{10}",
        r"hooks\.slack\.com/services/T\w{6,20}/B",
        r":AA(?<=\d{8}:AA)[\w-]{33}",  # Telegram
        r"eyJ[\w-]{10,300}\.eyJ[\w-]{10}",  # a JSON Web Token
        r"Bearer (?=[\w.~+/-]{0,40}\d)[\w.~+/-]{24}",
        r"://[\w.-]{1,64}:(?![$<{\[]|pass(?:word)?@)[^\s:/@]{3,64}@\w",  # a password in an address
    )
]
# Searched in lower case. A value with letters and digits is taken as real; `YOUR_API_KEY` is not.
_ASSIGNED = [
    re.compile(
        rf"{name}[\"']?(?: ?[:=] ?| is:? )[\"']?(?=[\w+/!@#%&*-]{{0,40}}\d)(?=[\w+/!@#%&*-]{{0,40}}[a-z])"
        rf"[\w+/!@#%&*-]{{{length},200}}(?![\w+/!@#%&*(\[-]|\.\w)",
        re.ASCII,
    )
    for name, length in (("passw(?:or)?d", 8), ("secret", 16), ("token", 20), ("key", 20))
]


def personal_data(texts: Iterable[str]) -> str | None:
    """Name the first kind of personal data that the texts hold, if any."""
    text = "\n".join(texts).replace("\\_", "_")  # ShareGPT escapes underscores, as Markdown does
    lower = text.lower()
    if any(each.search(text) for each in _SECRETS) or any(each.search(lower) for each in _ASSIGNED):
        return "secret"
    if _EMAIL.search(text):
        return "e-mail address"
    return "phone number" if any(_is_phone(text, run) for run in _DIGIT_RUN.finditer(text)) else None


def _is_phone(text: str, run: re.Match[str]) -> bool:
    """By its layout or, for bare digits, by the words before it."""
    start, end = run.span()
    if _PHONE.search(text, start, end + 2):
        return True
    return 7 <= sum(map(str.isdigit, run[0])) <= 15 and bool(_CALLED.search(text, max(start - 40, 0), start))
