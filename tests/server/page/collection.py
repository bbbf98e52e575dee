"""The documents that the page's tests search."""

from itertools import product

from semsearch import Document

TRAP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
ARABIC = "iPhone هاتفي لا يعمل منذ تحديث Android الأخير يوم أمس"
ORDER = 1234567890123456789  # beyond what a JavaScript number holds
LONG_FIELDS = {f"column{number}": f"value{number}" for number in range(9)}

_FILLER = "".join(f"Entry {number} of the ledger was checked and found to be in order. " for number in range(80))
LONG_ROW = f"It begins with owls. {_FILLER}🦉🦉 A narwhal surfaced beside the kayak. {_FILLER}It ends with moths."

_COMPLAINTS = {
    "card_arrival": ("My new card has not arrived", "The card is still in the post", "When is my card delivered"),
    "exchange_rate": ("The exchange rate was wrong", "Euros cost too many dollars", "Which currency rate applies"),
    "forgotten_pin": ("I forgot my PIN", "My passcode is blocked", "How do I reset my PIN"),
}
_ENDINGS = ("today", "this week", "again", "and I am worried", "please help", "since Monday", "sadly", "it seems")

TICKETS = [
    Document(
        f"{complaint}, {ending}.",
        f"T-{number}",
        {
            "category": category,
            "channel": ("chat", "chat", "email")[number % 3],
            "amount": number + 0.5,
            "opened": f"2024-{number // 6 + 1:02}-15",
            "branch": f"branch {number % 12}",
        },
    )
    for number, ((category, complaint), ending) in enumerate(
        product([(category, text) for category, texts in _COMPLAINTS.items() for text in texts], _ENDINGS)
    )
]

ODDITIES = [
    Document("The terminal showed card error ZX-4021 and went dark.", "error", {"order": ORDER}),
    Document("我的银行卡还没有到", "chinese"),
    Document(ARABIC, "arabic"),
    Document(LONG_ROW, "row-10k", LONG_FIELDS),
    Document(f"A trap {TRAP}", f"../a//b {TRAP}", {TRAP: TRAP}),
    Document("A lighthouse keeper trims the lamp."),
]

_HELPERS = "".join(f"def helper_{number}(value):\n    return value + {number}\n\n\n" for number in range(30))
FILES = {
    "guide.md": "# Birds\n\nPenguins huddle in the\nAntarctic winter.\n\n```sh\nfeed  --fish\n```\n",
    "retry.py": f"{_HELPERS}def exponential_backoff(attempt):\n    # Double the pause.\n    return 2**attempt\n",
}
