"""Counts of tokens for when the tokenizer is not known.

`by_size` suits budgets that are kept in bytes. `estimate` is closer, and errs on the high side:
each byte costs something that depends on the byte before it. Pairs that are common in English and
code are nearly free, since vocabularies hold such words whole. Other pairs mark where a word is
split. `tests/benchmarks/token_costs.py` fits the table.
"""

from functools import cache

BYTES_PER_TOKEN = 3
"""For what must fit. Commands, paths and ids tokenize worse than prose."""
USUAL_BYTES_PER_TOKEN = 4
PARTS_PER_TOKEN = 8

KINDS = {
    **{letter: letter.encode() for letter in "abcdefghijklmnopqrstuvwxyz"},
    "AEIOU": b"AEIOU",
    "BCD": b"BCDFGHLMNPRSTW",
    "JKQ": b"JKQVXYZ",
    "digit": b"0123456789",
    "space": b" ",
    "newline": b"\n",
    "stop": b".,:;",
    "quote": b"\"'`",
    "open": b"([{<",
    "close": b")]}>",
    "rule": b"-=*#",
    "joint": b"_/",
    "sign": b"!$%&+?@\\^|~",
    # In UTF-8: any later byte of a character, and the first bytes of some scripts.
    "later": bytes(range(0x80, 0xC0)),
    "accent": b"\xc3",
    "cyrillic": b"\xd0\xd1",
    "symbol": b"\xe2",
    "han/kana": bytes(range(0xE3, 0xEA)),
    "other": bytes(range(256)),
}

# A row for the kind of the byte before, and a hexadecimal digit for the kind of the byte itself.
_TABLE = """
           a c01077265760416273003224365669779888888888888
           b 455425554450551455551555345758a88888878888888
           c 355505555600550550304555455759787988868888888
           d 155616551555553565367554655659078677667888888
           e 050071368575415031025210454158185656667888888
           f 255635560553463552534555566668587888788898888
           g 656515661457456554485555454658375787788888888
           h 045505553556550544546665655668386778778888888
           i 830324356670200267006264555668f89888888888888
           j 455555555556555555454555555658c88888888888888
           k 664445553575546455457555556658887888778888888
           l 155104562552541555231455055568677677778898888
           m 245215552554152255346755665759a87788878888888
           n 660066164545683557005456564558688778486888888
           o 540154555413004470600204555458789888898888888
           p 045325545550450250402555555658989888778888888
           q 755555555555555555557555555658b88888888888888
           r 25150445052463055141564505555b1868786a8888888
           s 866504535544553554102545454458062768867888888
           t 255506600554560352251354354558077557589888888
           u 725715357550545350017555555768888888888888888
           v 355505451555558555555565555668a88888788888888
           w 455555513555543554555654555658588888788888888
           x 454545553555555154515554555768888888878888888
           y 655645455555673556555555555558176877788888888
           z 555545549555556555555455555758b88888888888888
       AEIOU 55635455655652544345455655229a588888879888888
         BCD 476617623674671674784776672cfb0b6798869888888
         JKQ 55554655555666555556566555afda788998889888888
       digit a88898888889988888888888889cb88ab788c9a888088
       space 444964a849c66654b4447c4bca4478186448466887d8b
     newline 787888888888888888888888888989437768698888888
        stop 886778888788577788898888887588184188678888888
       quote 777786778888787687677878887589092284867888888
        open 687678878887877688788898889989698463869888888
       close 888888888888888888888888888888241674987888888
        rule 677878888888787786789988888788079577179888888
       joint 697687697987887687698898888488478878719888888
        sign 889988888888838888ca887888899857948a886888888
       later 788887886889888889888888888788659888978986e48
      accent 888888888888888888888888888888888888888988888
    cyrillic 888888888888888888888888888888888888888488888
      symbol 888888888888888888888888888888888888888288888
    han/kana 888888888888888888888888888888888888888488888
       other 888888888888888888888898888888888898888988888
"""


def by_size(text: str, bytes_per_token: int = BYTES_PER_TOKEN) -> int:
    """Estimate the number of tokens from the size in UTF-8, rounding up."""
    return -(-len(text.encode(errors="replace")) // bytes_per_token)


def estimate(text: str) -> int:
    """At least one token a word."""
    kind_of, rows = _tables()
    parts, costs = 0, rows[kind_of[ord("\n")]]
    for kind in kinds_of(text):
        parts += costs[kind]
        costs = rows[kind]
    return max(-(-parts // PARTS_PER_TOKEN), len(text.split()))


def kinds_of(text: str) -> bytes:
    return text.encode(errors="surrogatepass").translate(_tables()[0])


@cache
def _tables() -> tuple[bytes, list[list[int]]]:
    """Each byte's kind, and the costs. Hooks import this module, and need neither."""
    kind_of = bytes(
        next(kind for kind, members in enumerate(KINDS.values()) if byte in members)
        for byte in range(256)
    )
    return kind_of, [[int(digit, 16) for digit in row] for row in _TABLE.split()[1::2]]
