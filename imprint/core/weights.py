"""The ranker's signals, and their default weights. `python -m bench.fit` fits the ones that data can."""

SIGNALS = {
    "bm25": "keyword score, as a share of the best",
    "coverage": "keyword score, as a share of what all the query's words could give",
    "verbatim": "it holds a searched phrase exactly",
    "cosine": "closeness in meaning, by the nearest passage",
    "distinctness": "how unlike the project's average entry it is; a bland one is close to every query",
    "symbols": "share of the identifiers in the query that it names, rare ones counting more",
    "files": "share of the query's files that it is about, rare files counting more",
    "file_recency": "how near it is to being the latest entry about those files",
    "file_focus": "share of its own files that the query names",
    "related_files": "it is about a file that imports, or changes with, one of the query's",
    "concepts": "share of the query's concepts that it has",
    "before_bm25": "keyword score of the two messages before it",
    "after_bm25": "keyword score of the two messages after it",
    "before_cosine": "closeness of the message before it",
    "after_cosine": "closeness of the message after it",
    "session": "how well the best entries in its stretch of the session match",
    "nearby_words": "share of a short search's words that are in it or within two messages of it",
    "session_words": "share of a short search's words that are in its stretch of the session",
    "wordiness": "logarithm of how far it and the two messages on each side exceed 1,500 characters",
    "wordy_cosine": "closeness in meaning again, as far as it is wordy",
    "tool_call": "it is a tool call",
    "own_words": "it is a prompt or was saved, and the search asks what you said or chose",
    "date": "it is from a date that the query names",
    "length": "logarithm of its length",
    "recency": "minus the logarithm of how many entries are newer",
    "just_now": "it is one of the last few entries",
    "asks": "it is a plain prompt, or ends in a question",
    "answers": "the message before it asks",
    "strength": "its strength, from -0.8 to 1",
    "backlinks": "logarithm of how many entries cite it or link to it",
    "stale": "its file or symbol is gone, its commit was reverted, or a later message took it back",
    "unmerged": "it is about work on another branch that is not merged here",
}
# The corpora cannot tell these: their entries have one strength and no links, and few queries name a date.
BY_JUDGEMENT = {
    "bm25": 1.0,
    "coverage": 0.0,
    "verbatim": 2.0,
    "related_files": 0.4,
    "concepts": 0.4,
    "strength": 0.3,
    "backlinks": 0.15,
    "date": 1.0,
    "stale": -1.5,
    "unmerged": -0.3,
}

# A question or a look-up is after something said at any time. A task continues recent work on some files.
QUESTION = BY_JUDGEMENT | {
    "cosine": 1.61,
    "distinctness": 0.2,
    "before_bm25": 0.24,
    "after_bm25": 0.15,
    "before_cosine": 0.7,
    "after_cosine": 0.46,
    "session": 0.93,
    "nearby_words": 1.27,
    "session_words": 0.55,
    "length": 0.38,
    "asks": -0.36,
    "answers": 0.23,
}
# No question in the corpora names an identifier or prefers a newer answer, but real ones do.
QUESTION |= {"symbols": 0.38, "recency": 0.02}
# Set on questions about agents' transcripts, since the corpora have no long replies, prompts or tool calls.
QUESTION |= {"wordiness": -0.4, "wordy_cosine": 1.4, "tool_call": -0.3, "own_words": 1.0}
TASK = BY_JUDGEMENT | {
    "cosine": 1.99,
    "distinctness": 0.19,
    "symbols": 0.38,
    "files": 1.36,
    "file_recency": 0.36,
    "file_focus": 0.09,
    "after_bm25": 0.05,
    "after_cosine": 0.07,
    "session": 0.69,
    "length": 0.13,
    "recency": 0.19,
    "just_now": 0.22,
    "asks": 0.12,
}
