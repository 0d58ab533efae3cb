"""What it takes for a text to be about a topic: whole words, in any case, hyphens or plural."""

import re
import unicodedata
from functools import cache

import polars as pl

from spreadcast.errors import InputError

MAX_TOPIC_LENGTH = 2_000

# Words that only look like plurals: "fake news" is not "fake new", nor "SARS" the radar "SAR".
_INVARIANT = frozenset(
    """aids news sars mers series species means as is us has was its this does ios dns cns gps gis
    als cms sms aes des rss tls https dos ddos qos cmos mems rfs ols pls sas lens chaos ethics
    physics mathematics economics politics statistics graphics optics logistics diabetes
    herpes rabies measles bayes""".split()  # noqa: SIM905
)
_IRREGULAR = {
    "automata": "automaton", "bacteria": "bacterium", "children": "child", "corpora": "corpus",
    "cortices": "cortex", "criteria": "criterion", "curricula": "curriculum", "feet": "foot",
    "fungi": "fungus", "indices": "index", "lenses": "lens", "lives": "life", "loci": "locus",
    "matrices": "matrix", "men": "man", "mice": "mouse", "mitochondria": "mitochondrion",
    "nuclei": "nucleus", "phenomena": "phenomenon", "quizzes": "quiz", "spectra": "spectrum",
    "stimuli": "stimulus", "teeth": "tooth", "vertices": "vertex", "women": "woman",
}  # fmt: skip
# The first rule that fits the whole word gives its singular.
_RULES = [
    (re.compile(pattern), singular)
    for pattern, singular in [
        (
            r"(.*(?:cpu|gpu|tpu|pmu|icu|imu|menu|api|g?ui|uri|mri|roi|poi|kpi|bci|wiki|taxi))s",
            r"\1",
        ),
        (r"(.*(?:ss|us|is)|bias|gas|alias|atlas|canvas|pancreas)", r"\1"),
        (r"(.*(?:analy|the|gno|neuro|psycho|fibro|sclero|steno|metasta)s|cris)es", r"\1is"),
        (r"(.*(?:movie|cookie|selfie|calorie|zombie|cache|niche|avalanche|headache))s", r"\1"),
        (r"(.*(?:vir|camp|foc|stat|cens|corp|fet|sin)us|bus|bias|gas|alias|atlas|canvas)es", r"\1"),
        (r"(.*(?:ss|x|ch|sh|echo|hero|tomato|potato|mosquito|volcano))es", r"\1"),
        (r"(.{2,})ies", r"\1y"),
        (r"(.{2,})s", r"\1"),
    ]
]

# Chinese and Japanese put no spaces between words, so each of their characters is a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}--{_UNSPACED}]"
_WORD = rf"{_LETTER}+(?:\+\+|#)?|[{_UNSPACED}]"
_ACCENT = r"[\x{300}-\x{36f}]"
_POSSESSIVE = r"['\x{2019}]s"
_HYPHEN = r"[\-\x{2010}\x{2011}\x{ad}]"


def singular(word: str) -> str:
    """The singular of a lower-case English word; any other word comes back as it is."""
    if not word.endswith("s") or word in _IRREGULAR:
        return _IRREGULAR.get(word, word)
    if word not in _INVARIANT:
        for pattern, replacement in _RULES:
            if match := pattern.fullmatch(word):
                return match.expand(replacement)
    return word


def fold(texts: pl.Expr) -> pl.Expr:
    """Lower case, without accents."""
    bare = texts.str.normalize("NFKD").str.replace_all(_ACCENT, "")
    return bare.str.normalize("NFC").str.to_lowercase()


def words(texts: pl.Series) -> pl.Series:
    """Each text's words as a list: lower case, singular, without accents or possessives.

    Words joined by spaces make a topic that matches the text that they came from, unless a comma
    or a full stop stood between them.
    """
    plain = fold(pl.first().fill_null("")).str.replace_all(_POSSESSIVE + r"\b", "")
    found = texts.to_frame().select(plain.str.extract_all(_WORD)).to_series()
    vocabulary = found.explode().drop_nulls().unique().to_list()
    plurals = {word: one for word in vocabulary if (one := singular(word)) != word}
    return found.list.eval(pl.element().replace(plurals)) if plurals else found


def topic_pattern(topic: str) -> str:
    """A regular expression, in the dialect of polars, for a topic and its `|` alternatives."""
    if len(topic) > MAX_TOPIC_LENGTH:
        raise InputError(f"A topic has at most {MAX_TOPIC_LENGTH:,} characters. Shorten this one.")
    phrases = [_phrase_pattern(phrase) for phrase in topic.split("|")]
    if not any(phrases):
        raise InputError(f"The topic {topic!r} has no words. Name one such as 'social networks'.")
    return "|".join(filter(None, phrases))


def _phrase_pattern(phrase: str) -> str:
    plain = fold(pl.lit(phrase)).str.replace_all(_POSSESSIVE + r"\b", "")
    text, found = pl.select(text=plain, found=plain.str.extract_all(_WORD)).row(0)
    if not found:
        return ""
    pattern = ""
    for previous, word in zip(["", *found], found, strict=False):
        gap, _, text = text.partition(word)
        if previous:
            pattern += _gap_pattern(previous, gap)
        pattern += _word_pattern(word)
    starts, ends = (not _is_unspaced(word) for word in (found[0], found[-1]))
    before = f"(?:^|[^{_LETTER}])" if starts else ""
    after = rf"(?:$|[^{_LETTER}+#]|\+(?:$|[^+]))" if ends else ""
    return before + pattern + after


def _is_unspaced(word: str) -> bool:
    return unicodedata.name(word[0], "").startswith(("CJK", "HIRAGANA", "KATAKANA"))


def _gap_pattern(previous: str, gap: str) -> str:
    """What may stand between two words. A phrase crosses no punctuation that it lacks itself."""
    stops = "" if len(previous) == 1 or re.search(r"[.,;:?!]", gap) else ".,;:?!"
    repeat = "*" if gap in ("", "-", "\N{HYPHEN}") else "+"  # "e-mail" matches "email"
    return f"(?:(?i){_POSSESSIVE})?[^{_LETTER}{stops}]{repeat}"


def _word_pattern(word: str) -> str:
    stem = singular(word)
    guesses = {stem, stem + "s", stem + "es", stem[:-1] + "ies", stem[:-2] + "es", *_IRREGULAR}
    forms = sorted({word} | {guess for guess in guesses if singular(guess) == stem})
    spelled = (f"{_HYPHEN}?".join(map(_letter_pattern, form)) for form in forms)
    return f"(?:{'|'.join(spelled)})"


@cache
def _letter_pattern(letter: str) -> str:
    """One letter in either case, with or without accents, so that texts are searched unchanged."""
    spellings = {letter, *_spellings().get(letter, ())}
    if len(letter.upper()) == 1:
        spellings.add(letter.upper())
    codes = "".join(rf"\x{{{ord(spelling):x}}}" for spelling in sorted(spellings))
    return f"[{codes}]{_ACCENT}*"


@cache
def _spellings() -> dict[str, list[str]]:
    """For each plain letter, the Latin, Greek and Cyrillic characters that fold to it."""
    found: dict[str, list[str]] = {}
    for character in map(chr, [*range(0xAA, 0x530), *range(0x1E00, 0x20A0)]):
        found.setdefault(unicodedata.normalize("NFKD", character)[0].lower(), []).append(character)
    return found
