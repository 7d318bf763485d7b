"""Three daily jobs, each with a harmful change, a harmless one, and the fixes that Foreshock offers, as it words them.

A version is named `JOB+EDIT+EDIT`. Each job reads its table's last two days.
"""

import datetime
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent))
import days

DATASETS = {"dev": days.tables("dev", 100), "prod": days.tables("prod", 1)}
TABLES = {"sessions": ("clicks",), "sales": ("orders", "buyers", "coupons"), "sensors": ("readings", "devices")}

Read = Callable[[str], Any]


def section(url: str) -> str:
    return url.split("/")[3].upper()


def sessions(read: Read, edits: set[str]) -> None:
    """Each click with its section of the site, and the time that its visitor waited in the last minute."""
    from pyspark.sql import Window
    from pyspark.sql import functions as F

    clicks, keys = read("clicks"), ["visitor"]
    if "null-window" in edits:
        clicks = clicks.withColumn("alone", F.when(F.col("visitor").isNull(), F.monotonically_increasing_id()))
        keys.append("alone")
    recent = Window.partitionBy(*keys).orderBy(F.col("at").cast("long"))
    waited = F.sum("millis").over(recent.rangeBetween(-6 * 3600 if "harmful" in edits else -60, 0))
    if "native" in edits:
        named = F.upper(F.split("url", "/")[3])
    elif "arrow" in edits:
        named = F.pandas_udf(lambda urls: urls.map(section), "string")("url")
    else:
        named = F.udf(section, "string")("url")
    clicks = clicks.withColumn("waited", waited).withColumn("section", named)
    if "harmless" in edits:
        clicks = clicks.withColumn("is_slow", F.col("millis") > 500)
    clicks.drop("url", "alone").write.parquet("sessions")


def sales(read: Read, edits: set[str]) -> None:
    """Orders with a token of their buyer's card, and with one of their coupon's campaign."""
    from pyspark.sql import functions as F

    def token(column: str) -> Any:
        digest = F.sha2(F.concat_ws(":", column, "id"), 256)
        return F.substring(F.sha2(F.regexp_replace(digest, "[a-c]+", "x"), 512), 1, 4).alias("token")

    orders, buyers, coupons = read("orders"), read("buyers"), read("coupons")
    if "salt" in edits:
        is_hot = F.col("buyer") == 42
        salted = orders.withColumn("salt", F.when(is_hot, (F.rand() * 32).cast("int")).otherwise(0))
        salts = F.when(is_hot, F.sequence(F.lit(0), F.lit(31))).otherwise(F.array(F.lit(0)))
        paid = salted.join(buyers.withColumn("salt", F.explode(salts)), ["buyer", "salt"])
    else:
        paid = orders.join(F.broadcast(buyers) if "broadcast" in edits else buyers, "buyer")
    paid.select("id", token("card")).write.parquet("paid")
    if "null-join" in edits:
        keyed = orders.where(F.col("coupon").isNotNull()).join(coupons, "coupon", "left")
        offers = keyed.unionByName(orders.where(F.col("coupon").isNull()), allowMissingColumns=True)
    else:
        offers = orders.join(coupons, "coupon", "left")
    offers.select("id", token("campaign")).write.parquet("offers")
    totals = orders.where("total > 800").select("id", "day", "store", "total")
    if "harmless" in edits:
        totals = totals.withColumn("total", F.round("total"))
    totals = totals.repartition(32)
    if "repartition" in edits:
        totals = totals.repartition("day", "store")
    totals.write.partitionBy("day", *(["store"] if "harmful" in edits else [])).parquet("large")


def sensors(read: Read, edits: set[str]) -> None:
    """Three reports on readings whose body is parsed."""
    from pyspark.sql import functions as F

    level = F.col("level").cast("int") if "cast" in edits else F.expr("try_cast(level as int)")
    body = F.from_json("body", "fw string, load int")
    parsed = read("readings").select("site", "device", "session", level.alias("level"), body.alias("body"))
    parsed = parsed.where("body.load > 5").select("site", "device", "session", "level", "body.fw")
    if "cache" in edits:
        parsed = parsed.cache()
    parsed.groupBy("site").agg(F.max("level"), *([F.min("level")] if "harmless" in edits else [])).write.parquet(
        "peaks"
    )
    parsed.groupBy("fw").count().write.parquet("versions")
    count = F.approx_count_distinct if "approximate" in edits else F.count_distinct
    counts = [count("device"), count("session"), count("level")] if "harmful" in edits else [F.count("*")]
    parsed.groupBy("site", "fw").agg(*counts).write.parquet("reach")
    if "hinted" in edits or "unhinted" in edits:
        devices = F.broadcast(read("devices")) if "hinted" in edits else read("devices")
        read("readings").select("device", "site").join(devices, "device").write.parquet("serials")
    if "cached-once" in edits or "uncached" in edits:
        copy = read("readings").where("site > 2")
        (copy.cache() if "cached-once" in edits else copy).groupBy("site").agg(F.max("at")).write.parquet("seen")


def run(version: str, spark: Any, path: Callable[[str], str]) -> None:
    job, *edits = version.split("+")

    def read(table: str) -> Any:
        frame, last = spark.read.parquet(path(table)), days.LAST_DAYS[Path(path(table)).parent.name]
        return frame.where(frame.day.between(last - datetime.timedelta(1), last)) if "day" in frame.columns else frame

    {"sessions": sessions, "sales": sales, "sensors": sensors}[job](read, set(edits))


# Each kind of fix, with the version that needs it and the version that has it.
FIXES = [
    ("keep-nulls-apart", "sessions+harmful", "sessions+harmful+null-window"),
    ("native-function", "sessions", "sessions+native"),
    ("arrow-function", "sessions", "sessions+arrow"),
    ("keep-nulls-out", "sales", "sales+null-join"),
    ("salt", "sales", "sales+salt"),
    ("add-broadcast", "sales", "sales+broadcast"),
    ("repartition", "sales+harmful", "sales+harmful+repartition"),
    ("try-cast", "sensors+cast", "sensors"),
    ("approximate", "sensors+harmful", "sensors+harmful+approximate"),
    ("cache", "sensors", "sensors+cache"),
    ("uncache", "sensors+cached-once", "sensors+uncached"),
    ("drop-broadcast", "sensors+hinted", "sensors+unhinted"),
]
CHANGES = [f"{job}+{change}" for job in TABLES for change in ("harmful", "harmless")]
IN_DEV = list(dict.fromkeys([*TABLES, *CHANGES, *(before for _, before, _ in FIXES)]))
PIPELINES = {version: functools.partial(run, version) for version in [*IN_DEV, *(after for *_, after in FIXES)]}
