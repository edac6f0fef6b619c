"""The English words for digits, letters, numbers and months, shared by speaking and listening."""

DIGIT_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

_NATO_WORDS = (
    "Alpha Bravo Charlie Delta Echo Foxtrot Golf Hotel India Juliet Kilo Lima Mike November Oscar Papa Quebec "
    "Romeo Sierra Tango Uniform Victor Whiskey X-ray Yankee Zulu"
)
NATO = {word[0]: word for word in _NATO_WORDS.split()}

#: Lower-case NATO words, in their official and their everyday spellings, to their letters.
NATO_LETTERS = {
    word.lower().replace("-", ""): word[0] for word in (*NATO.values(), "Alfa", "Juliett", "Juliette", "Whisky")
}

REPEATS = {"double": 2, "triple": 3}

SYMBOL_NAMES = {"_": "underscore", "@": "at", ".": "dot", "+": "plus", "-": "dash"}

MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)

#: Lower-case names and abbreviations of the months, to their numbers.
MONTH_NUMBERS = {
    **{name[:3].lower(): number for number, name in enumerate(MONTHS, 1)},
    **{name.lower(): number for number, name in enumerate(MONTHS, 1)},
    "sept": 9,
}

#: A currency's sign, to the singular of its unit and the singular and plural of its hundredth.
CURRENCIES = {
    "$": ("dollar", "cent", "cents"),
    "€": ("euro", "cent", "cents"),
    "£": ("pound", "penny", "pence"),
    "¥": ("yen", "sen", "sen"),
    "₹": ("rupee", "paisa", "paise"),
}


def word_set(words: str) -> frozenset[str]:
    """The words of a text, as a set."""
    return frozenset(words.split())


WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
