"""The forms in which people state a rule. Each is matched against a sentence in lower case."""

import re

from imprint.language.clauses import OPENERS

CLAUSE = rf"(?:^|[,;:(] ?| [-–—] |\b(?:and|but|also|btw) ){OPENERS}"
_MEMORY = (
    r"(?:(?:the|your|our|my) )?[`@./]*(?:(?:claude|agents?|gemini)\W?md|cursorrules|(?:your|to) memory)`?"
)
_ADD = r"(?<!n't )(?<!not )(?<!never )\b(?:add|put|save|write|note|record|mention)"
_NO_VERB = (
    r"(?:the|an?|this|that|it|i|we|you|they|there|mind|seen|been|heard|had|got|knew|thought|did|done|was|were"
    r"|is|are|has|have|ran|went|said|saw|good|nice|happy|on|in|at|to|when|with|after|before|null|true|false"
    r"|zero|empty|same|and|or|\w+[^e]ed|(?!bring)\w{3,}ing|\w+[^su\W]s)\b"
)

# These stand.
HENCEFORTH = re.compile(
    r"\b(?:f(?:ro|or|r)m now on(?:wards?)?|from here on out|henceforth|(?:in|for) (?:all )?future sessions"
    r"|désormais|dorénavant"
    r"|a partir de (?:ahora|agora|maintenant)|de (?:ahora|agora) e[nm] (?:adelante|diante)"
    r"|ab (?:jetzt|sofort)|von (?:nun|jetzt) an|d'ora in (?:poi|avanti)|vanaf nu|voortaan"
    r"|отныне|впредь)\b|^(?:今後は?|これからは|从现在[开起]始?|今后|以后|앞으로는?)"
)
# As often about the work's future, so it needs an order beside it.
LATER = re.compile(
    rf"{CLAUSE}(?P<opening>(?:going|moving) forwards?(?! with)"
    r"|(?:in|for) (?:the )?future|from here on)\b"
    r"|(?<!keep )(?<!before )\b(?P<closing>(?:going|moving) forwards?)\W*$"
)
# The instruction follows.
REMEMBER = re.compile(
    rf"{CLAUSE}remember(?: that\b(?! \w+ (?:we|you|i|from)\b)|(?: this)?(?: for \w+ ?\w*)?:)"
)
ANNOUNCES = re.compile(
    rf"{CLAUSE}(?:as a (?:general )?rule\b|make it a (?:\w+ )?rule (?:that|to)\b|(?:\w+ )?rule(?: here"
    rf"| for this \w+)?:)"
    rf"|{_ADD}\b[^,.]{{0,20}}?{_MEMORY}(?::| -| that\b)|(?:{_ADD}|\bupdate"
    rf"|\bit to)\b[^,.]{{0,20}}?{_MEMORY},? "
    r"(?:to say|saying|that says|(?:so |(?:and |but )?make sure )?that"
    r"(?= .*\b(?:we|you|should|must|always|never)\b))"
)
QUOTES = re.compile(rf"{_ADD} (x{{8,}}) (?:to|in|into) {_MEMORY}")  # a long quotation is blanked
LIST_OF_RULES = re.compile(
    r"(?:\b(?:rules|conventions) (?:for|in|of) (?:this|our|the) (?:repo|project|code)\w*|\bhouse rules"
    rf"|^{OPENERS}(?:rules|remember(?: th\w+)?|from now on|going forward)|{_ADD}\b.{{0,20}}{_MEMORY}):$"
)
# The instruction came before, if it is in the prompt at all.
POINTS_BACK = re.compile(
    rf"{_ADD} (?:this|that|it) (?:down )?(?:to |in |into )?{_MEMORY}(?![`:]| -)"
    rf"|{CLAUSE}(?:remember (?:this|that)\W*$|note (?:this|that)(?: down| also| too)?(?:\)|\W*$))"
    r"|^(?:that|this)(?:'s| is) a (?:\w+ )?rule\b"
)
ALWAYS = re.compile(
    rf"{CLAUSE}(?P<point>(?:you (?:should|must) |(?:make sure|remember) (?:to|you) |c\w+ you (?:please )?)?"
    rf"(?:al+w(?:ays|yas|asy)|never(?:,? ever| again)?|(?:don'?t|do not) ever) (?!{_NO_VERB})(?P<verb>\w+))"
)
# This stands only where it overturns a rule.
REVERSAL = re.compile(
    rf"{CLAUSE}(?:(?:you|we) (?:can|may) .*\bagain\b|use .* instead of "
    r"|(?:we(?:'ve| have)? )?(?:switch|switched|moved|migrated) (?:back |from \S+ )?to )"
)

# These are proposed.
LIKELY_RULE = re.compile(
    rf"(?P<before>{_MEMORY} that\b|{CLAUSE}(?:(?:keep|bear) in mind(?: that\b)?|remember(?:,| to\b| also\b)))"
    rf"|{CLAUSE}(?:remember (?:we|you)|next time|in general)\b"
    rf"|{CLAUSE}we (?:should |must )?(?:only|always|never) (?!{_NO_VERB}|need)"
    r"|\b(?:wherever|whenever) (?:we|you|possible)\b|(?<! used )\beverywhere\b|\bevery ?time you\b"
    r"|(?:^|: )(?:\S+ )?(?:siempre|nunca|sempre|toujours|jamais|immer|niemals|altijd|nooit|всегда|никогда)\b"
    r"|一律|永远|始终|必ず|常に|항상|절대"
)
POSSIBLE_RULE = re.compile(
    rf"{CLAUSE}(?:(?:don'?t|do not) (?:use|add|write|put|mock|leave|hard-?code)|stop \w+ing|no more|avoid) "
    r"(?!(?:it|that|this|these|those|them|the other|any(?:thing)?)\b)"
    rf"|{CLAUSE}i (?:generally |really |strongly )?(?:prefer|hate) (?!\d|\w\b|option|your|th(?:e|is|at)\b)"
    r"|\bwe (?:don'?t |do not )?use \S+(?: \S+)?(?: here|,? not\b| for\b)"
    rf"|{CLAUSE}(?:use|prefer|write|keep|follow)\b.*\b(?:in|for|across) this (?:repo|project|codebase)"
    r"|^[\w /`-]{2,40} (?:must|should) (?:always|never)\b|\b(?:before|after) (?:every|each|any) (?!other)"
)
