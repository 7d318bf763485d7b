"""Takes production's values out of a profile, on a driver that has no `foreshock` program. It mirrors `conceal/` of
`foreshock-data`, and a test holds the two together."""

from __future__ import annotations

import bisect
import contextlib
import math
import re
import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

Json = dict[str, Any]
Round = Callable[[float], float]

# A value with fewer rows than this may be one person's.
FEW_ROWS = 10
# Text of no more values than this, most of which repeat, is a category, even in a table of a few rows.
MOST_CATEGORIES = 64
# A number is rounded to this share of the span of its neighbours, or to the power of ten below that.
GRAIN = 0.1
LIMITS = [2.0**bits for bits in (7, 15, 31, 63)] + [float(f"1e{digits}") for digits in range(39)]
WORD = 0xFFFFFFFF
# A number this long may be a card's or an account's, and stays hidden however many rows hold it.
LEAST_ID = 1e8
FIELD = re.compile("([<,])([^<>,:]+):")
PERSONAL = re.compile(r".@.|([0-9][ -]?){9}")


def printed(value: object) -> str:
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f")
    return str(value).lower() if isinstance(value, bool) else str(value)


def fingerprint(text: str) -> int:
    if number := re.fullmatch(r"-?[0-9]+\.[0-9]+(E[+-]?[0-9]+)?", text):
        text = printed(float(text)) if number[1] else text
        text = text.rstrip("0").rstrip(".") if "." in text else text
    return zlib.crc32(text.encode(errors="replace"))


def pattern(text: str) -> str:
    def of(character: str) -> str:
        if character.isalnum():
            return "9" if character in "0123456789" else "A" if character.isupper() else "a"
        return character if character.isascii() or character.isspace() or character == "…" else "?"

    return "".join(map(of, text))


def murmur3(data: bytes) -> int:
    """`Murmur3_x86_32.hashUnsafeBytes`, in which each trailing byte takes a whole round."""
    whole, state = len(data) // 4, 42
    for word in struct.unpack(f"<{whole}I{len(data) % 4}b", data):
        mixed = word * 0xCC9E2D51 & WORD
        state ^= (mixed << 15 | mixed >> 17) * 0x1B873593 & WORD
        state = ((state << 13 | state >> 19) * 5 + 0xE6546B64) & WORD
    state ^= len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B & WORD
    state = (state ^ state >> 13) * 0xC2B2AE35 & WORD
    state ^= state >> 16
    return state - (state >> 31 << 32)


def within_limits(value: float, exponent: int, rounding: Round) -> float:
    """Rounds to a power of ten, and keeps the value on its side of every limit at which a cast overflows."""

    def side(number: float) -> tuple[int, bool, bool]:
        return sum(abs(number) >= limit for limit in LIMITS), number > 0, number < 0

    def to(power: int, how: Round) -> float:
        unit = float(f"1e{abs(power)}")
        return how(value * unit) / unit if power < 0 else how(value / unit) * unit

    if exponent <= 0 and value.is_integer():
        return value
    ways: list[Round] = [rounding, math.floor, math.ceil]
    finer = (to(exponent - more, how) for more in range(4) for how in ways)
    return next((rounded for rounded in finer if side(rounded) == side(value)), value)


@dataclass
class Scale:
    """Rounds a column's numbers so coarsely that none is a few rows' own, and so finely that ranks hardly move."""

    exact: Sequence[float]
    rows: int
    are_rare: bool
    is_public: bool
    may_be_ids: bool

    def grain(self, value: float, place: int) -> float:
        exact, last = self.exact, len(self.exact) - 1
        share = min(max(FEW_ROWS / max(self.rows, 1), 0.01), 1.0)
        reach = math.ceil(share * last)
        width = abs(value)
        for side in (range(max(place - reach, 0), -1, -1), range(min(place + reach, last), last + 1)):
            for other in [other for other in side if exact[other] != exact[place]][:1]:
                width = min(width, abs(exact[other] - exact[place]) * share * last / abs(other - place))
        is_crowded = self.are_rare and abs(value) >= 1000 and exact[-1] - exact[0] >= 100
        return max(width * GRAIN, 10.0 if is_crowded else 0.0)

    def rounded(self, value: float, rounding: Round = round) -> float:
        last = len(self.exact) - 1
        grain = self.grain(value, min(bisect.bisect_left(self.exact, value), last))
        is_common = (self.exact.count(value) - 1) * self.rows >= FEW_ROWS * max(last, 1)
        is_an_id = self.may_be_ids and abs(value) >= LEAST_ID
        if (is_common and not is_an_id) or self.is_public or not 0 < grain < math.inf:
            return value
        return within_limits(value, int(f"{grain:.6e}".rpartition("e")[2]), rounding)

    def quantiles(self) -> list[float]:
        """The ends move inwards, so that the range gains no day or id that the table lacks."""
        if not self.exact:
            return []
        most = self.rounded(self.exact[-1], math.floor)
        least = min(self.rounded(self.exact[0], math.ceil), most)
        rounded = sorted(min(max(self.rounded(value), least), most) for value in self.exact)
        rounded[0], rounded[-1] = least, most
        return rounded


def identity(text: str, data_type: str, scale: Scale) -> Json:
    whole, near = None, None
    with contextlib.suppress(ValueError):
        if data_type in ("tinyint", "smallint", "int", "bigint"):
            whole = int(text)
        elif data_type in ("date", "timestamp", "timestamp_ntz"):
            moment, _, fraction = text.partition(".")
            since = datetime.fromisoformat(moment) - datetime(1970, 1, 1)
            whole = since.days if data_type == "date" else since // timedelta.resolution + int(fraction.ljust(6, "0"))
        near = float(text if whole is None else whole) if scale.exact else None
    found: Json = {"fingerprint": fingerprint(text)}
    if data_type == "string":
        found["hash"] = murmur3(text.encode(errors="replace"))
    elif whole is not None:
        found["hash"] = murmur3(struct.pack("<q" if data_type.startswith(("big", "time")) else "<i", whole))
    if near is not None and math.isfinite(near):
        found["near"] = scale.rounded(near)
    return found


def conceal_column(column: Json, rows: int) -> None:
    present, distinct, data_type = rows - column["nulls"], column.get("distinct"), column["data_type"]
    is_day = bool(column.get("is_partition")) and (data_type == "date" or data_type.startswith("timestamp"))
    is_few = distinct is not None and distinct <= MOST_CATEGORIES and distinct * 2 <= present
    is_category = is_few and data_type in ("string", "boolean")
    exact = [*map(float, column.get("quantiles", []))]
    are_rare = distinct is None or distinct * FEW_ROWS > present
    scale = Scale(exact, present, are_rare, is_day, not data_type.startswith("timestamp"))
    for top in column["top"]:
        value, top["value"] = top["value"], None
        if value is not None and (top["count"] >= FEW_ROWS or is_category or is_day):
            top.update(identity(printed(value), data_type, scale))
    for failures in column.get("casts", []):
        shapes = dict.fromkeys((pattern(text), fingerprint(text) & 0xFF) for text in failures.pop("examples", []))
        if shapes:
            failures["patterns"] = [{"pattern": shape, "check": check} for shape, check in shapes]
    if exact:
        column["quantiles"] = scale.quantiles()


def hide_object_keys(table: Json) -> None:
    """A JSON object may be a map, whose keys are values. They would be in the names and the types of columns."""
    names = [column["name"] for column in table["columns"] if table["rows"] - column["nulls"] >= FEW_ROWS]
    common = {name[dot.end() :] for name in names for dot in re.finditer(r"\.", name)}
    hidden: dict[str, str] = {}
    for data_type in [column["data_type"] for column in table["columns"]] + table.get("unmeasured_types", []):
        keys = [key for _, key in FIELD.findall(data_type)]
        for key in keys:
            if PERSONAL.search(key) or (len(keys) > MOST_CATEGORIES and key not in common):
                hidden[key] = f"hidden_{len(key.encode())}_{fingerprint(key):08x}"

    def in_type(text: str) -> str:
        return FIELD.sub(lambda found: f"{found[1]}{hidden.get(found[2], found[2])}:", text)

    def in_name(parts: list[str]) -> list[str]:
        if not parts:
            return []
        end = next((end for end in range(len(parts), 1, -1) if ".".join(parts[:end]) in hidden), 1)
        key = ".".join(parts[:end])
        return [hidden.get(key, key), *in_name(parts[end:])]

    if "unmeasured_types" in table:
        table["unmeasured_types"] = [*map(in_type, table["unmeasured_types"])]
    for column in (column for part in [table, *table.get("filtered", [])] for column in part["columns"]):
        head, *rest = column["name"].split(".")
        column.update(name=".".join([head, *in_name(rest)]), data_type=in_type(column["data_type"]))


def conceal(table: Json) -> Json:
    """Leaves hashes of frequent values, patterns of malformed ones, and rounded quantiles."""
    if table["format"] == "json":
        hide_object_keys(table)
    for part in [table, *table.get("filtered", [])]:
        for column in part["columns"]:
            conceal_column(column, part["rows"])
        for top in (top for key in part.get("keys", []) for top in key["top"]):
            value, top["value"] = top["value"], None
            if value is not None and top["count"] >= FEW_ROWS:
                top["fingerprint"] = fingerprint(printed(value))
    return table | {"is_concealed": True}


def remove_values(table: Json) -> Json:
    """Leaves counts alone."""
    for part in [table, *table.get("filtered", [])]:
        for subject in part["columns"] + part.get("keys", []):
            subject["top"] = [entry | {"value": None} for entry in subject["top"]]
        for column in part["columns"]:
            column["quantiles"] = []
            column["casts"] = [failures | {"examples": []} for failures in column.get("casts", [])]
    return table | {"is_concealed": True}


def disclosed(profile: Json, *, values: bool, no_values: bool) -> Json:
    """The profile, with as much of the data's values as was asked for."""
    if values and no_values:
        raise ValueError("values and no_values ask for opposite things: give one of them")
    if values:
        return profile
    return profile | {"tables": [*map(remove_values if no_values else conceal, profile["tables"])]}
