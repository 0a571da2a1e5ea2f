"""Whether an embedder can read a query. To an English model, any two texts in another script look alike."""

from weakref import WeakKeyDictionary

from imprint.language.words import is_mostly_latin
from imprint.providers.embedder import Embedder

_READ = 2000
# Two sentences that have nothing to do with each other, in English and in Russian.
_UNRELATED = (
    ("Write a poem about the sea and the gulls", "Payments go through the new gateway"),
    ("Напиши стихотворение о море и чайках", "Платежи проходят через новый шлюз"),
)
_CLOSER = 0.25
_english_only: WeakKeyDictionary[Embedder, bool] = WeakKeyDictionary()


def can_read(embedder: Embedder, text: str) -> bool:
    if is_mostly_latin(text[:_READ]):
        return True
    if embedder not in _english_only:
        english, russian = (float(embedder.embed(one) @ embedder.embed(other)) for one, other in _UNRELATED)
        _english_only[embedder] = russian - english > _CLOSER
    return not _english_only[embedder]
