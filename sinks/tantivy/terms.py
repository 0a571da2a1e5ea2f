"""Text as index terms. Documents and queries go through the same steps, and punctuation is never syntax."""

import re
from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from imprint.language.words import STOP_WORDS

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# With all else turned into spaces, the search for a word's start runs on a literal, which is far quicker.
_IN_A_WORD = bytes(byte if bytes([byte]).isalnum() or byte == ord("_") else 32 for byte in range(256))
_COMPOUND = re.compile(rb" [a-z0-9]*+[A-Z_][^ ]*+")
_LANGUAGE = re.compile(r"\b([cCfF])(\+\+|#)")
_MAY_NAME_A_LANGUAGE = re.compile("[+#](?<=[cCfF].)")  # far quicker to look for
_WITHOUT_SPACES = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
_UNSPACED = re.compile(f"[{_WITHOUT_SPACES}]+")

# A script that one language dominates gets that language's stemmer. Latin letters get the English one.
_STEMMED = {
    "russian": "\u0400-\u04ff",
    "greek": "\u0370-\u03ff",
    "arabic": "\u0621-\u0652",
}
_WORD_IN = re.compile("|".join(f"(?P<{language}>[{letters}]+)" for language, letters in _STEMMED.items()))
_ANOTHER_SCRIPT = re.compile(f"[{''.join(_STEMMED.values())}{_WITHOUT_SPACES}]")
_RUSSIAN_STOP_WORDS = (
    "а бы в во где для до же за и из или к как когда ли мы на не но "
    "о об от по почему при с со так то у что это я"
)


def analyzer() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (Filter.remove_long(65), Filter.lowercase(), Filter.ascii_fold(), Filter.stemmer("english")):
        builder = builder.filter(step)
    return builder.build()


_analyzer = analyzer()
_stemmers = {
    language: TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer(language)).build()
    for language in _STEMMED
}


def expand(text: str, *, for_query: bool = False) -> str:
    """Add what the tokenizer cannot see: an identifier's parts and whole, and words without spaces."""
    words = _COMPOUND.findall(b" " + text.encode("ascii", "replace").translate(_IN_A_WORD))
    extra = list(filter(None, map(_other_forms, words)))
    if ("++" in text or "#" in text) and _MAY_NAME_A_LANGUAGE.search(text):
        text = _LANGUAGE.sub(lambda name: name[1] + ("plusplus " if name[2] == "++" else "sharp "), text)
    if not text.isascii() and _ANOTHER_SCRIPT.search(text):
        text = _WORD_IN.sub(lambda word: _stem(word[0], word.lastgroup or ""), text)
        text = _UNSPACED.sub(lambda run: _grams(run[0], singles=not for_query), text)
    return " ".join([text, *extra]) if extra else text


def query_terms(text: str) -> list[str]:
    terms = list(dict.fromkeys(_analyzer.analyze(expand(text, for_query=True))))
    return [term for term in terms if term not in _stop_terms()] or terms


@cache
def _stop_terms() -> frozenset[str]:
    return frozenset(_analyzer.analyze(expand(f"{STOP_WORDS} {_RUSSIAN_STOP_WORDS}")))


@lru_cache(maxsize=20_000)
def _stem(word: str, language: str) -> str:
    # Writers leave out these dots, and the Arabic stemmer cuts a word differently after its article.
    plain = word.lower().replace("ё", "е").removeprefix("ال" if len(word) > 4 else "")
    return "".join(_stemmers[language].analyze(plain)) or word


@lru_cache(maxsize=8192)
def _other_forms(spaced: bytes) -> str:
    word = spaced[1:65].decode()
    if len(word) < 3:
        return ""
    forms = [word.replace("_", "")] if "_" in word else []
    if not word.isupper() and not word.islower():
        forms.append(_HUMP.sub(" ", word))
    return " ".join(forms)


def _grams(run: str, singles: bool) -> str:
    pairs = [run[at : at + 2] for at in range(len(run) - 1)]
    return f" {' '.join([*pairs, *run] if singles or not pairs else pairs)} "
