"""Standing instructions in languages other than English. Each needs a word for "always" and an order."""

import re
from typing import NamedTuple


class _Language(NamedTuple):
    henceforth: str  # enough by itself
    habitual: str  # always, never, every time, in this project
    order: str  # a verb in the imperative, or the like
    once: str


_LANGUAGES = (
    _Language(  # Spanish
        r"\b(?:a partir de (?:ahora|hoy)|en adelante|desde ahora"
        r"|no vuelvas a|como (?:norma|regla)|por norma)\b",
        r"\b(?:(?<!esté )siempre|nunca|jamás|cada vez que|en este (?:proyecto|repo\w*)|deja de)\b",
        r"\b(?:(?:us|utiliz|ejecut|agreg|toqu|edit|dej|guard|revis|comprueb|sub|escrib|añad|corr|respond"
        "|modifiqu|borr|inclu[iy])(?:es|as|amos|imos|ar|ir)|us[aá]|utiliza|ejecuta|escribe|añade|agrega|corre"
        r"|responde|haz|hagas|pon|pongas|mant[eé]n|incluye|recuerda"
        r"|debes|deben?|hay que|deja de|van|actualiza"
        r"|pregunta\w*|pasa)\b|(?:^|[,:] )nunca \w+(?:es|as)\b",
        r"\b(?:todav[ií]a|aún|por ahora|de momento|esta vez|solo hoy|por hoy|hasta que)\b",
    ),
    _Language(  # Portuguese
        r"\b(?:a partir de (?:agora|hoje)|de agora em diante|daqui (?:pra|para a?|em) ?(?:frente|diante))\b",
        r"\b(?:sempre|nunca|jamais|toda vez que|nes[ts]e (?:projeto|repo\w*)|par[ae] de|aqui a gente)\b",
        r"\b(?:use|usa|usamos|usar|utilize|rode|execute|escreva|adicione|faça|faca|coloque|edite|altere|gere"
        r"|responda|mantenha|inclua|commite|mexa|deixe|crie|atualize|lembr[ae]|chame|devem?|par[ae] de \w+r"
        r"|aqui a gente)\b",
        r"\b(?:ainda|por enquanto|por agora|des[ts]a vez|só hoje|até que)\b",
    ),
    _Language(  # French
        r"\b(?:d[ée]sormais|dor[ée]navant|[àa] partir de maintenant"
        r"|[àa] l'avenir|chez nous,? (?:c'est|on))\b",
        r"\b(?:toujours|jamais|chaque fois|dans ce (?:projet|dépôt|repo)|arrête d)",
        r"(?:^|[,:] |\bet |\bne |\bn'|\bon )(?:utilise|lance|écris|ecris|ajoute|fais|mets|réponds|pousse"
        r"|modifie|touche|commite?|garde|exécute|vérifie|pense|préfère|supprime|laisse|arrête)[sz]?\b"
        r"|\b(?:il faut|tu dois|doivent|toujours \w+er)\b",
        r"\b(?:pas encore|pour l'instant|pour le moment|cette fois|aujourd'hui|toujours pas)\b",
    ),
    _Language(  # German
        r"\b(?:ab (?:jetzt|sofort|heute)|von (?:nun|jetzt) an|in zukunft|(?:zu)?künftig|merk dir)\b",
        r"\b(?:immer|nie|niemals|stets|grundsätzlich|jedes mal|in diesem (?:projekt|repo\w*)|hör auf)\b",
        r"\b(?:bitte|(?:be)?nutzen?|verwenden?|schreibe?n?|führe?"
        r"|mach|nimm|antworten?|pushen?|committen?|denk"
        r"|ausführen|ändern?|lass|halte?|füge?|musst|sollst|müssen|werden|hör auf|bearbeiten?|löschen?)\b"
        r"|^(?:niemals|immer) .*en\W*$",
        r"\b(?:noch|erst ?mal|vorerst|diesmal|dieses mal|heute nur|nur heute|immer wieder)\b",
    ),
    _Language(  # Italian
        r"\b(?:d'ora in (?:poi|avanti)|da (?:ora|adesso|oggi) in (?:poi|avanti)|in futuro)\b",
        r"\b(?:sempre|mai|ogni volta|in questo (?:progetto|repo\w*)|smetti(?:la)? di)\b",
        r"\b(?:usa|usiamo|utilizza|esegui|scrivi|aggiungi|lancia"
        r"|fai|metti|rispondi|ricorda(?:ti)?|devi|devono"
        r"|vanno|(?:non|mai) \w+[aei]re|smetti(?:la)? di)\b",
        r"\b(?:ancora|per ora|per adesso|per il momento|stavolta|questa volta)\b",
    ),
    _Language(  # Dutch
        r"\b(?:vanaf nu|voortaan)\b",
        r"\b(?:altijd|nooit|in dit project)\b",
        r"\b(?:gebruik(?:en)?|schrijf|draai|voeg|moet)\b",
        r"\b(?:nog|voorlopig|deze keer)\b",
    ),
    _Language(  # Russian
        r"\b(?:отныне|впредь|с этого момента|на будущее|в дальнейшем|запомни)\b",
        r"\b(?:всегда|никогда|каждый раз|перед каждым|в этом (?:проекте"
        r"|репо\w*)|больше не|перестань|хватит)\b",
        r"\b(?:\w{2,}(?:ай|яй|уй|йте)|пиши(?:те)?|ставь|пушь|коммить|держи|используем|пишем|нужно|должны"
        r"|перестань|хватит \w+ть)\b",
        r"\b(?:пока|в этот раз|на этот раз|сегодня|сейчас)\b",
    ),
    _Language(  # Chinese
        r"(?:^|[，,。：:]|请|记住)(?:以后|今后|往后|从现在[开起]|从今以后|从今天[开起])",
        r"始终|一律|永远|总是|每次|统一|一直|任何时候|不要再|别再|禁止|[这本]个?(?:项目|仓库)",
        r"请|要|必须|别|禁止|记住|不准|不许|(?:一律|统一|始终|只|都)使?用",
        r"先别|先不|暂时|这次|今天|再说|[吗呢]$|为什么|怎么",
    ),
    _Language(  # Japanese
        r"(?:今後|これから|以後|次回から|今度から).*(?:[てでね]|ください|こと|ように|お願い(?:します)?)[。！!]?$",
        r"常に|必ず|いつも|毎回|絶対に?|決して|二度と|この(?:プロジェクト|リポジトリ)では",
        r"(?:[てで]|ください|下さい|こと|ように|禁止|[てで]ね|お願いします)(?:[。！!]|$)",
        r"まだ|今回|今は|今日|とりあえず|一旦|ですか|ますか|直して|調べて",
    ),
    _Language(  # Korean
        r"(?:앞으로|이제부터|지금부터).*[^다까][.!]?$",
        r"항상|절대|언제나|반드시|매번|때마다|무조건|이 (?:프로젝트|저장소|레포)에서는",
        r"(?:줘|세요|마|것|해|써|라|금지)(?:[.!]|$)",
        r"아직|이번|일단|오늘|지금은|고쳐|봐 ?줘",
    ),
)
_COMPILED = [tuple(map(re.compile, language)) for language in _LANGUAGES]
FOREIGN_CUES = [cue for henceforth, habitual, *_ in _COMPILED for cue in (henceforth, habitual)]


def is_foreign_rule(plain: str) -> bool:
    """For a sentence in lower case that is no question."""
    for henceforth, habitual, order, once in _COMPILED:
        if not once.search(plain) and (
            henceforth.search(plain) or (habitual.search(plain) and order.search(plain))
        ):
            return True
    return False
