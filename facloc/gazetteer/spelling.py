"""The forms in which names and postcodes are compared. The packed tables hold the same forms."""

import polars as pl

_LETTERS = {"ß": "ss", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe", "ı": "i", "þ": "th", "&": " and "}
_SHORTENED = {"sainte?|sankt|sint|ste": "st", "fort": "ft", "mount": "mt"}

# For each country, the part of a full postcode that the tables know. It applies to the code without spaces or dashes.
KNOWN_PARTS = {
    "US": r"^(\d{3,5})\d{4}$",
    "GB": r"^([A-Z]{1,2}\d[A-Z\d]?)\d[A-Z]{2}$",
    "CA": r"^([A-Z]\d[A-Z])\d[A-Z]\d$",
    "IE": r"^([A-Z]\d[\dW])[A-Z\d]{4}$",
    "NL": r"^(\d{4})[A-Z]{2}$",
    "MT": r"^([A-Z]{3})\d{4}$",
    "AR": r"^[A-Z](\d{4})(?:[A-Z]{3})?$",
    "PT": r"^(\d{4})\d{3}$",
}
# Older addresses put the country's mark for cars before the code.
OLD_PREFIXES = {"A": "AT", "B": "BE", "D": "DE", "E": "ES", "F": "FR", "H": "HU", "I": "IT", "L": "LU", "N": "NO"}
OLD_PREFIXES |= {"P": "PT", "S": "SE", "FL": "LI", "FIN": "FI"}
_PREFIXED = r"^([A-Z]{1,3}) ?[-–] ?(\d.*)$|^([A-Z]{2,3}) (\d{4}.*|\d{2,3}[ -]\d{2,4})$|^([A-Z]{2})(\d{4,5})$"


def folded(name: pl.Expr) -> pl.Expr:
    """'Saint-Étienne' and 'ST ETIENNE' alike. Other scripts keep their letters. A blank is null."""
    name = name.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"\p{Mn}", "")
    name = name.str.replace_many(list(_LETTERS), list(_LETTERS.values()))
    for long, short in _SHORTENED.items():
        name = name.str.replace_all(rf"\b({long})\b", short)
    return name.str.replace_all(r"[^\p{L}\p{N}]", "").replace("", None)


def prefix_and_code(postcode: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """A country's letters before the code, if any, and the code's letters and digits."""
    tidy = postcode.str.normalize("NFKC").str.to_uppercase().str.replace(r"\s*CEDEX.*|\.0$", "").str.strip_chars(" '")
    parts = tidy.str.extract_groups(_PREFIXED).struct
    prefix, rest = (pl.coalesce(parts.field(str(group)) for group in range(first, 7, 2)) for first in (1, 2))
    return prefix, pl.coalesce(rest, tidy).str.replace_all(r"[^A-Z\d]", "").replace("", None)


def without_zeros(code: pl.Expr) -> pl.Expr:
    """Spreadsheets drop leading zeros, and no country has two codes that differ only in them."""
    return code.str.strip_chars_start("0")
