"""The English words that make a sentence an order, make it general, or make it neither."""

import re


def _any(*choices: str) -> re.Pattern[str]:
    return re.compile("|".join(choices))


_HABITS = (  # verbs for how things are done, as against what is to be done
    "use|prefer|write|keep|put|name|follow|format|indent|stick|import|mock|sign|prefix|place|store|wrap|reply"
    "|respond|answer|avoid|default|favou?r|squash|rebase|pin|ask|talk|speak"
)
_VERB = (
    rf"(?:{_HABITS}|run|add|commit|push|pull|merge|make|do|call|edit|change|touch|modify|delete|remove|create"
    "|update|check|test|lint|build|deploy|install|include|leave|log|print|throw|raise|return|catch|handle"
    "|pass|set|tell|show|give|explain|read|open|start|end|bump|tag|branch|document|validate|verify|confirm"
    "|hard-?code|skip|be|go|generate|regenerate|apologi[sz]e|say|mention|amend|force|disable|ignore|suppress"
    "|sort|annotate|let|rename|reformat|refactor|rewrite|suggest|introduce|expose|send|work|target|assume"
    "|wait|treat|escape|block|turn|enable|list|note|flag|warn|stop|try|rerun|restart|clean|paste|quote|link"
    r"|cite|summari[sz]e|take|look|search|fix|split|mark|move|describe|spell|load|fetch|scope|filter)\b"
)
_OPENERS = (
    r"(?:(?:please|pls|plz|and|also|but|so|oh|ok(?:ay)?|no+|nope|yes|yeah|btw|fyi|hey|actually|again|just|ugh"
    "|look|seriously|important|note|reminder|remember|thanks|dude|then|only|when in doubt"
    "|(?:make sure|be sure|try|remember)(?: to| you| that)?|i(?: want| need|'d like| would like) you to"
    "|you (?:should|must|need to|have to|are to)|(?:we|let's)(?: should| must)?"
    r"|i (?:told you|said)(?: to)?)\W+)*"
)
CLAUSE = rf"(?:^|[,;:(] ?| [-–—] |\b(?:and|but|also|btw|please|pls) ){_OPENERS}"
_NO_VERB = (
    r"(?:the|an?|this|that|mind|seen|been|heard|had|got|knew|thought|did|done|was|were|is|are|has|have|ran"
    "|went|said|good|nice|happy|on|in|at|when|with|after|before|again|null|true|false|zero|empty|same|forget"
    r"|and|or|\w+[^e]ed|(?!bring)\w{3,}ing|\w+[^su\W]s)\b"
)
_DONT = r"(?:don'?t|do not|stop|quit|avoid|no more)"
_BARE = (  # a thing of a kind, and no particular one
    r"(?!(?:its?|that|this|these|those|them|the|any(?:thing)?|my|an?|so|too|here|there|yet|now|to|and|with"
    r"|some|few|two|both|other|several|no|how|what)\b)"
)
_THINGS = (
    "(?:prs|pull requests|commits|commit messages|branches|branch names|functions|methods|classes|components"
    "|endpoints|handlers|routes|migrations|tests|fixes|features|comments|docstrings|imports|dependencies"
    "|secrets|errors|logs|dates|timestamps|amounts|strings|queries|types|files|modules|buttons|images|scripts"
    "|releases|changes|names|answers|replies|responses|access|logic|config|styles|styling|logging|validation)"
)

QUESTION = _any(
    r"[?？]\W*$|^\W*¿",
    r"^(?:(?:so|and|but|ok|hey|btw)\W+)*(?:why|how(?! many times| we)|what'?s?|which|who|where|is|are|does"
    r"|did|should|shall|(?:will|would|can) (?:i|we|it|the|this)"
    r"|do (?:i|we|you)|i wonder|not sure|any idea)\b",
)
# Shaped like a question, and meant as an order.
REQUEST = _any(
    r"(?:(?:from now on|going forward|also|and|btw|in (?:the )?future)\W+)*(?:can|could|would|will) you "
    r"(?:please |pls )?(?=always|never|stop \w+ing|.*\b(?:from now on|going forward|a habit)\b)",
    r"can we agree (?:that you|to) (?=always|never)",
)
ONCE = _any(
    r"\b(?:yet|for now|right now|just now|for the moment|at the moment|this time|this once|one-off|try again"
    r"|(?<!starting )today|tonight|until|till|for a (?:sec|second|minute|moment|bit)|temporarily|meanwhile"
    r"|while (?:i|you|we|it)\w*|this (?:one|session)|(?:for|in|on|during) (?:this|that) (?:task|pr|commit"
    r"|change|fix|run|step|refactor|ticket|branch|case|function|migration|script|demo|spike|review|test|file"
    r"|query|endpoint))\b"
)
REPORTED = _any(
    r"\b(?:says|(?<!i )said|claims|thinks|wrote|told (?:me|us)|according to|suggests|recommends|used to"
    r"|maybe|perhaps|if we|note to self)\b"
)
# It says outright that something is to last.
LASTING = _any(
    r"\b(?:from (?:now|here) on(?: out|wards?)?|^from now|from today"
    r"|from this point|(?:going|moving) (?:forwards?|fwd)"
    r"|henceforth|in (?:the )?future|for (?:the )?future|next time|as a (?:general )?rule|as a habit"
    r"|(?:it|that) a habit|(?<=and )as always|for good|permanent(?:ly)?|once and for all|house (?:style|rule)"
    r"|standing (?:request|order|instruction|rule)|(?:team|hard|general|golden) rule|no exceptions"
    r"|(?:all|any|every) (?:our )?(?:later|future) \w+|in (?:all|every) (?:our |future )?sessions?"
    r"|under no circumstances|at all times|non-?negotiable|not (?:ever|for anything)|how many times"
    r"|(?:goes|applies) (?:for|to) (?:all|every)\w*|how we \w+ things"
    r"|make (?:it|this|that) a rule|^in general"
    r"|(?:save|add|commit) (?:this|that) to (?:your )?memory"
    r"|any \w* ?you \w+ later|^remember th(?:is|at)(?=:)"
    r"|(?:any|every|all) \w+ you (?:write|add|create|make|touch|generate)|from (?:then|this day) on)\b",
    r"\b(?:rule|convention|policy|preference)s?(?: (?:here|for|in|of|starting) ?[\w ]{0,25})?(?::| is\b)",
    r", ever\b|^ever\W*$",
)
# It covers a whole place, or every occasion.
GENERAL = _any(
    r"\b(?:in|for|on|across|throughout) (?:this|our|the whole|the entire|all(?: my| our)?|(?<=out )the) "
    r"(?:repo|repository|project|code ?base|monorepo|team|package|crate|machine)s?\b",
    r"\b(?:in (?:these |our |any |unit |integration |e2e )*tests|around here|(?:project|repo)-wide)\b",
    r"\b(?:(?:every|each|any) ?time|whenever|(?:before|after) (?:every|each|any)|if you(?:'re| are)? ever)\b"
    r"(?! (?:i (?!paste|ask|say|give|send|tell|share)|it\b|the\b"
    r"|two\b|you'?re ready|you (?:can|want)|\w+ clicks))",
    r"^by default\b|\bwhen in doubt\b",
)
ORDER = _any(
    rf"{CLAUSE}(?:always |never |{_DONT} )?{_VERB}",
    rf"(?:\b(?:on|out|forwards?|future|time|default|general|is|habit to|should you) {_OPENERS}){_VERB}",
    rf"^(?:when(?:ever)?|if|every time|each time|any ?time|before|after)\b.* (?<!you )(?<!i )(?<!to ){_VERB}",
    rf"\b(?:should|must|ha(?:s|ve) to|needs? (?:an?|to)|go(?:es)? (?:in|into|under|through)|{_DONT})\b",
)
# With a word that makes it last, less of an order is needed.
WISH = _any(
    r"\b(?:needs?|gets?|i (?:want|like|prefer)|i'?d (?:rather|like)"
    r"|no \w+|always|never|only|all|every|are to)\b",
    rf"^(?:from now on|going forward|moving forward)\b(?!.* (?:will|'ll) ).* {_VERB}|\bconvention is\b",
)
HABIT = _any(
    rf"{CLAUSE}(?:{_HABITS}|(?:{_DONT}|no) (?!{_NO_VERB})\w+|(?:stop|avoid) \w+ing|it'?s `)",
    r"\b(?:must|ha(?:s|ve) to be|we (?:use|don'?t|do not))\b",
)
OCCASION = _any(r"\btime\b|whenever|before|after|ever\b|default|doubt")
BY_ITSELF = _any(
    rf"{CLAUSE}(?:always|never(?: ever)?|only ever|(?:don'?t|do not) ever) (?!{_NO_VERB})\w+",
    rf"\b(?:you|we) (?:should|must)(?: always| never| not ever) (?!{_NO_VERB})\w+",
    r"\b(?:if|rather|agree that|prefer that) you (?:never|always) ",
    rf"{CLAUSE}(?:remember|keep in mind)(?: that|:|,)? (?:we"
    rf"|this repo|our|all|in this|.* (?:always|never))\b",
    rf"{CLAUSE}(?:all|every|(?:each|any) new|new) (?!of th|the |time )[\w -]{{2,40}} "
    r"(?:must|should|needs? (?:to|an?)|gets?|ha(?:s|ve) to|go(?:es)? in)\b",
    rf"^(?:when(?:ever)?|if|before|after|while|for|in|on) (?!.*\b(?:i|it|they|is|are)\b).* "
    rf"(?<!you )(?:always|never) (?!pass|return|throw|go|end|start|show|work|be\b){_VERB}",
    r"^(?!(?:it|this|that|the|these|those|they|there|i)\b)[\w /.,-]{2,40} (?:must|should) (?:always|never)\b",
    rf"{CLAUSE}i (?:always |generally |really |strongly )?prefer {_BARE}(?!option|your)",
    r"\bi (?:always|never) want\b|\bi don'?t (?:ever want|want .*\b(?:again|ever|anywhere)\b)",
    r"\b(?:is|are) (?:banned|forbidden)(?:\W*$| (?:here|in (?:this|our)))",
    r"\boff[ -]limits\b|(?:n'?t| not| never) allowed\b.*\b(?:here|anywhere|in (?:this|our))\b",
    r"\b(?:always|never) (?:go(?:es)?|lives?|belongs?|stays?) (?:in|into|through|under|via|on)\b",
    r"^when(?:ever)? i (?:say|ask|write|type)\b.*\b(?:means?|i mean|i want|you should|just)\b",
    rf"\bwe (?:only use|don'?t (?:use|do|allow)|do not use|never|always) (?!{_NO_VERB})\w+",
    r"\b(?:we|this (?:repo|project|codebase)) uses? [^,.]{1,40}(?:,? (?:not|never|instead of)\b| here\b)",
    rf"{CLAUSE}{_DONT} \w+ .*\b(?:any ?more|ever again|ever|anywhere|unless i)\b",
    rf"{CLAUSE}(?:{_HABITS}) .*\beverywhere\b|^this is an? [\w-]+ (?:project|repo|shop), ",
)
# These name no time or place. Beside a task, one is more likely a part of that task.
WITHOUT_A_TASK = _any(
    rf"{CLAUSE}(?:don'?t|do not) (?:use|add|write|put|mock|include|leave|import|hard-?code|create) {_BARE}",
    rf"{CLAUSE}(?:(?:stop|quit) \w+ing {_BARE}|no more \w+|(?:don'?t|do not) (?:push|commit) \w* ?to\b)",
    rf"{CLAUSE}(?:use|prefer) {_BARE}[\w@/.+`-]+(?: [\w-]+)?,? (?:not|instead of|rather than|over) {_BARE}\S",
    # "Public functions need a docstring" is about a kind, and "the tests need fixing" about these tests.
    rf"{CLAUSE}(?:our |{_BARE}[\w-]+ ){{0,2}}{_THINGS} (?:here )?(?:must"
    rf"|belongs?|lives? in|comes? with|target"
    r"|should(?! (?:pass|work|be (?:fine|green|passing)))|need (?:an?|to (?:have|include|use))|get an?"
    r"|go(?:es)? (?:in|into|through|under|next to|beside))\b",
    rf"{CLAUSE}keep (?:your |all )?(?:\w+ )?{_THINGS} (?:under|below|short|small|brief|concise|in english)",
    rf"{CLAUSE}(?:for|on|in) this (?:repo|project|codebase|team),? we (?!{_NO_VERB}|need|want)\w+",
    r"^you keep \w+ing .*\b(?:stop|quit|don'?t)\b",
)
TASK = _any(
    rf"{CLAUSE}(?:can you |could you |now )?(?:fix|add|implement|refactor|write|create|update|make|build"
    "|change|rename|move|migrate|convert|rewrite|debug|find|look|investigate|remove|port|replace|finish"
    r"|generate|revert) (?:an?|the|this|that|me)\b"
)
# It makes the sentence before it last: "That's a permanent policy."
POINTS_BACK = _any(
    r"^\W*(?:and |please )*(?:ever\W*$|that'?s?|this (?:is|goes"
    r"|applies)|treat (?:that|this|it)|do (?:that|this|it)"
    r"|not (?:now|for this)|keep (?:it that way|to that)|(?:stop|quit) doing (?:that|it)|remember th)"
)
REVERSAL = _any(
    rf"{CLAUSE}(?:you|we) (?:can|may) .*\b(?:now|again)\b",
    rf"{CLAUSE}(?:it'?s (?:now )?(?:fine|ok|okay)|you'?re free|feel free|switch(?: back)?) to ",
    rf"{CLAUSE}use .*\b(?:instead|now)\b|^actually,? use ",
    rf"{CLAUSE}(?:we(?:'ve| have)? )?(?:switched|moved|migrated) (?:back )?(?:from \w+ )?to ",
)
