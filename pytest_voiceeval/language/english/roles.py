"""What a bare number can stand for, judged by the words on either side of it.

A number straight after a noun labels it ("room 230"), and one straight before a noun counts it ("230 miles"). Nouns
cannot be listed, so any word that is not one of grammar, of the calendar or of money is taken for one.
"""

from pytest_voiceeval.language.english.tokens import Tokens
from pytest_voiceeval.language.english.words import MONTH_NUMBERS, WEEKDAYS, word_set

#: These join the members of a list, and the ends of a range.
CONJUNCTIONS = word_set("or and")
PREPOSITIONS = word_set("for on to at in under with from")
RANGE_WORDS = word_set("to till til until through thru")
BEFORE_TIME = CONJUNCTIONS | RANGE_WORDS | word_set("at by from before after around about between for than since")
#: A word after one of these is a verb.
BEFORE_VERB = word_set("i we they ill id ive weve youll youd lets can could will would shall should may might must")
ARTICLES = word_set("the a an your my our")
COPULAS = word_set("is are was were be its thats")
_GRAMMAR = (
    BEFORE_TIME
    | BEFORE_VERB
    | ARTICLES
    | COPULAS
    | word_set(
        "of in on off up with as but so if then that which this next it you me us them he she him her there theres "
        "have has had got do does did not isnt doesnt wont only just also either both still now exactly "
        "approximately roughly maybe say like instead too please thanks yes no okay sorry well actually um uh"
    )
)
_CALENDAR = word_set("today tomorrow tonight yesterday morning afternoon evening night time") | {
    *map(str.lower, WEEKDAYS),
    *MONTH_NUMBERS,
}
_MONEY = word_set(
    "cost costs price pay pays paying paid owe owes charge charged refund refunded credit credited save saves spend "
    "spent fee total totals totaling balance amount deposit worth plus minus back due each per altogether extra"
)
_IDENTIFIERS = word_set("number code id pin")
#: What is said of a time on offer.
_SUITS = word_set("works work suits suit sounds sharp free available open fine good")


def is_noun(tokens: Tokens, index: int) -> bool:
    """Whether the token is a word that a number beside it would label or count."""
    token = tokens.at(index)
    known = any(token.text in words for words in (_GRAMMAR, _CALENDAR, _MONEY, _SUITS))
    return token.kind in ("word", "mixed") and not known and tokens.at(index - 1).text not in BEFORE_VERB


def is_label(tokens: Tokens, index: int) -> bool:
    """Whether the number here names something: "room 230", "the code is 230"."""
    if not tokens[index].close:
        return False
    return is_noun(tokens, index - 1) or _subject(tokens, index) in _IDENTIFIERS


def may_be_price(tokens: Tokens, first: int, after: int) -> bool:
    """Whether a number with no currency can be an amount of money."""
    return not is_label(tokens, first) and not _counts(tokens, after)


def may_be_time(tokens: Tokens, first: int, after: int) -> bool:
    """Whether a number can be a time of day. In "230 or 245", what stands before and after the pair decides."""
    while tokens.at(first - 1).text in CONJUNCTIONS | RANGE_WORDS and tokens.at(first - 2).kind == "number":
        first -= 2
    while tokens.at(after).text in CONJUNCTIONS | RANGE_WORDS and tokens.at(after + 1).kind == "number":
        after += 2
    before, following = tokens.at(first - 1).text if tokens[first].close else "", tokens.at(after)
    if is_label(tokens, first) or before == "in" or _MONEY & {before, _subject(tokens, first)}:
        return False
    if following.close and (following.text in _MONEY or following.text == "of" or following.kind == "currency"):
        return False
    describes = before in ARTICLES and not following.text.endswith("s")  # "the 1050 train"
    return describes or not _counts(tokens, after)


def follows_time_word(tokens: Tokens, index: int) -> bool:
    """Whether a preposition that takes a time, or a conjunction, comes just before."""
    return tokens.at(index - 1).text in BEFORE_TIME and tokens[index].close


def _counts(tokens: Tokens, after: int) -> bool:
    return tokens.at(after).close and is_noun(tokens, after)


def _subject(tokens: Tokens, index: int) -> str:
    """The "total" of "the total is 9.30"."""
    return tokens.at(index - 2).text if tokens.at(index - 1).text in COPULAS else ""
