"""The tables of three daily jobs. Each large one has a folder a day, and dev's days are older than production's."""

import datetime
from collections.abc import Callable
from pathlib import Path
from typing import Any

from suite import parquet, pick, text

DAYS = 4
LAST_DAYS = {"dev": datetime.date(2026, 10, 8), "prod": datetime.date(2026, 12, 30)}

Writer = Callable[[Path], None]


def by_day(make: Callable[..., dict[str, Any]], rows: int, last: datetime.date, files: int = 2) -> Writer:
    def write(folder: Path) -> None:
        import numpy as np
        import pyarrow as pa
        import pyarrow.parquet as pq

        for back in range(DAYS):
            day = last - datetime.timedelta(back)
            (folder / f"day={day}").mkdir()
            for part in range(files):
                rng, size = np.random.default_rng([rows, back, part]), rows // files
                columns = make(rng, size) | {"id": np.arange(size) + (back * files + part) * size}
                seconds = np.datetime64(day, "s").astype("int64") + rng.integers(0, 86_400, size)
                columns["at"] = pa.array(seconds * 10**6, pa.timestamp("us", "UTC"))
                pq.write_table(pa.table(columns), folder / f"day={day}" / f"part-{part}.snappy.parquet")

    return write


def tables(dataset: str, divisor: int) -> dict[str, Writer]:
    """Only production has null keys, a hot key and text that is no number."""
    last, is_prod = LAST_DAYS[dataset], dataset == "prod"
    visitors, buyers, coupons = 200_000 // divisor, 900_000 // divisor, 900_000 // divisor

    def clicks(rng: Any, size: int) -> dict[str, Any]:
        import pyarrow as pa

        return {
            "visitor": pa.array(rng.integers(0, visitors, size), mask=rng.random(size) < 0.07 * is_prod),
            "url": text(
                "https://shop.example/", pick(rng, size, ["item", "list", "cart"]), "/", rng.integers(0, 10**6, size)
            ),
            "millis": rng.integers(5, 900, size),
        }

    def orders(rng: Any, size: int) -> dict[str, Any]:
        import pyarrow as pa

        buyer = rng.integers(0, buyers, size)
        buyer[rng.random(size) < 0.85 * is_prod] = 42
        return {
            "buyer": buyer,
            "coupon": pa.array(rng.integers(0, coupons, size), mask=rng.random(size) < (0.88 if is_prod else 0.02)),
            "store": rng.integers(0, 120, size).astype("int32"),
            "total": rng.integers(100, 90_000, size) / 100,
        }

    def readings(rng: Any, size: int) -> dict[str, Any]:
        import pyarrow.compute as pc

        level = text(rng.integers(0, 4000, size))
        return {
            "site": rng.integers(0, 300, size).astype("int32"),
            "device": rng.integers(0, 3_000_000 // divisor, size),
            "session": rng.integers(0, 9_000_000 // divisor, size),
            "level": pc.if_else(rng.random(size) < 1e-5 * is_prod, "n/a", level),
            "body": text(
                '{"unit":"kPa","fw":"v', rng.integers(0, 40, size), '","load":', rng.integers(0, 999, size), "}"
            ),
        }

    def listed(key: str, note: str) -> Callable[..., Any]:
        def make(rng: Any, ids: Any) -> Any:
            import pyarrow as pa

            return pa.table({key: ids, note: text(note, "-", rng.integers(0, 10**15, len(ids)))})

        return make

    return {
        "clicks": by_day(clicks, 1_500_000 // divisor, last),
        "orders": by_day(orders, 3_000_000 // divisor, last, files=4),
        "buyers": parquet(listed("buyer", "card"), buyers),
        "coupons": parquet(listed("coupon", "campaign"), coupons),
        "readings": by_day(readings, 2_000_000 // divisor, last),
        "devices": parquet(listed("device", "serial"), 12_000_000 // divisor),
    }
