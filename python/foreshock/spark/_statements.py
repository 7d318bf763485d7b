"""Plans a file of SQL statements. Only those that change nothing but the session are run."""

from __future__ import annotations

import contextlib
import io
import re
from dataclasses import dataclass, field
from typing import Any

from pyspark.errors import PySparkException

from ._plan import ending, plan_file, session_settings, whole_plans
from ._sql_text import QUERY, Statement, blanked, pattern, statements
from ._table import Json

NAME = r"[\w.`]+"
# With Databricks' words for the tables and views of a declarative pipeline.
CREATE = r"CREATE (?:OR (?:REPLACE|REFRESH) )?(?:(?:EXTERNAL|TEMP|TEMPORARY|PRIVATE|STREAMING|INCREMENTAL|LIVE) )*"

OF_THE_SESSION = pattern(
    r"(?:SET|RESET|USE|DECLARE|ADD JARS?|CREATE (?:OR REPLACE )?(?:GLOBAL )?TEMP(?:ORARY)? (?:VIEW|FUNCTION))\b"
)
OF_A_VARIABLE = pattern(r"(?:SET VAR(?:IABLE)?|DECLARE)\b")
COMPOUND = pattern(r"(?:\w+\s*:\s*)?BEGIN\b(?!\s*$| (?:TRANSACTION|WORK)\b)")
CACHE = pattern(rf"CACHE (?:LAZY )?TABLE ({NAME})")
UNCACHE = pattern(rf"(?:UNCACHE TABLE (?:IF EXISTS )?({NAME})|CLEAR CACHE)")
VIEW = pattern(rf"(?:{CREATE}VIEW (?:IF NOT EXISTS )?|ALTER VIEW (?={NAME} AS\b))({NAME})")
TABLE = pattern(rf"(?:{CREATE}|REPLACE )(?:TABLE|MATERIALIZED VIEW) (?:IF NOT EXISTS )?({NAME})")
# `SparkSqlAstBuilder` takes this for a temporary view.
FILES_AS_A_TABLE = pattern(r"CREATE TEMP(?:ORARY)? TABLE\b(?=.*\bUSING\b.*\bOPTIONS\b)")
# A table's query needs no AS before it. Other clauses start with WITH too.
ITS_QUERY = pattern(
    rf"\bAS\s*(?={QUERY})|\b(?=(?:SELECT|VALUES|FROM|TABLE)\b"
    rf"|WITH (?:RECURSIVE )?{NAME}\s*(?:AS\b|\(\s*\)\s*(?:AS\b|\()))"
)
BRACKETED_QUERY = pattern(r"[(\s]+(?:SELECT|WITH|VALUES|FROM|TABLE)\b")
RENAME = pattern(rf"ALTER (?:TABLE|VIEW) ({NAME}) RENAME TO ({NAME})")
INSERT = pattern(rf"\bINSERT (INTO|OVERWRITE) (?:TABLE )?({NAME})")
CHANGE = pattern(r"\b(?:MERGE (?:WITH SCHEMA EVOLUTION )?INTO|DELETE FROM)\b|^UPDATE\b")
# These are known to move no rows. Whatever else has no plan is named as left out.
OF_THE_CATALOG = pattern(
    r"(?:DROP|COMMENT|GRANT|REVOKE|SHOW|DESC|DESCRIBE|EXPLAIN|TRUNCATE|REFRESH (?:TABLE|FUNCTION)"
    r"|ALTER (?:TABLE|VIEW|DATABASE|SCHEMA|NAMESPACE|CATALOG)"
    r"|CREATE (?:OR REPLACE )?(?:DATABASE|SCHEMA|NAMESPACE|CATALOG|FUNCTION|WIDGET))\b"
)
# Of those, these read or rewrite the table all the same.
ALTERS_ROWS = pattern(
    rf"ALTER TABLE {NAME} .*\b(?:ADD CONSTRAINT|SET NOT NULL|RECOVER PARTITIONS|CONCATENATE|COMPACT)\b"
)
# Spark 4.1 prints what it cannot analyze in the plan's place.
PRINTED_ERROR = re.compile(r"^(?:\w+\.)+\w*Exception: (.*)", re.MULTILINE)
PHYSICAL_LEAF = re.compile(r"^[ :+*()\d-]*(?:\w*Scan\b|Range )", re.MULTILINE)


@dataclass
class Script:
    spark: Any
    action: str
    queries: list[Json] = field(default_factory=list)
    left_out: list[Json] = field(default_factory=list)
    # The tables and views that the script creates, by name in lower case: each table's format and columns.
    created: dict[str, Json] = field(default_factory=dict)
    cached: list[str] = field(default_factory=list)

    def take(self, statement: Statement) -> Json | None:
        """The statement's query, if it has one."""
        outline = statement.outline

        def name(found: re.Match[str], group: int = 1) -> str:
            return statement.text[found.start(group) : found.end(group)]

        if COMPOUND.match(outline):
            raise ValueError("a BEGIN ... END block chooses its statements as it runs: forecast it from a dev run")
        if OF_A_VARIABLE.match(outline) and re.search(r"(?i)\bFROM\b", statement.code):
            raise ValueError("it would run a query to set a variable: write the value in its place")
        if OF_THE_SESSION.match(outline):
            self.spark.sql(self.with_stand_ins(statement.text))
        elif found := CACHE.match(outline):
            self.cache(self.with_stand_ins(name(found)), statement.text[found.end() :])
        elif found := UNCACHE.match(outline):
            self.uncache(self.with_stand_ins(name(found)) if found[1] else None)
        elif found := VIEW.match(outline):
            self.view(name(found), statement.text[found.end() :])
        elif found := TABLE.match(outline):
            return self.create(statement, found)
        elif (found := RENAME.match(outline)) and name(found).lower() in self.created:
            self.view(name(found, 2), f" AS SELECT * FROM {name(found)}")
            self.created[name(found, 2).lower()] = self.created[name(found).lower()]
        elif OF_THE_CATALOG.match(outline):
            if ALTERS_ROWS.match(outline):
                self.leave_out(statement)
        elif CHANGE.search(outline) and not outline.upper().startswith(("CREATE", "APPLY")):
            return {"explain": self.explain(statement.text)}
        elif (found := INSERT.search(outline)) and not outline.upper().startswith("CREATE"):
            return self.insert(statement, found)
        elif pattern(QUERY).match(outline):
            return {"explain": self.explain(statement.text), **ending(self.action, len(self.queries))}
        else:
            self.leave_out(statement)
        return None

    def leave_out(self, statement: Statement) -> None:
        """Its first words name it, and hold none of its constants."""
        words = re.findall(r"%?[A-Za-z]+", statement.outline.upper()) or ["a statement"]
        count = 2 if words[0] in ("CREATE", "ALTER", "REFRESH", "ANALYZE", "EXECUTE") else 1
        self.left_out.append({"line": statement.line, "statement": " ".join(words[:count])})

    def setting(self, key: str) -> str | None:
        value = self.spark.conf.get(key, None)
        return None if value is None else str(value)

    def view(self, name: str, rest: str) -> None:
        self.spark.sql(f"CREATE OR REPLACE TEMP VIEW {last_part(name)}{self.with_stand_ins(rest)}")
        self.created[name.lower()] = {}

    def with_stand_ins(self, sql: str) -> str:
        """A temporary view has no database, so the names of what the script creates lose theirs."""
        for found in reversed(list(re.finditer(NAME, blanked(sql)))):
            name = sql[found.start() : found.end()]
            # A declarative pipeline reads its own tables as `LIVE.name`.
            if name.lower() in self.created or name.lower().removeprefix("live.") in self.created:
                sql = sql[: found.start()] + last_part(name) + sql[found.end() :]
        return sql

    def cache(self, name: str, rest: str) -> None:
        if not (self.spark.catalog.tableExists(name) and self.spark.catalog.isCached(name)):
            self.spark.sql(f"CACHE LAZY TABLE {name}{self.with_stand_ins(rest)}")
            self.cached.append(name)

    def uncache(self, name: str | None) -> None:
        """Only what the script cached, since the sessions of a Spark Connect server share its caches."""
        for own in [own for own in self.cached if name is None or own.lower() == name.lower()]:
            self.spark.catalog.uncacheTable(own)
            self.cached.remove(own)

    def explain(self, sql: str) -> str:
        text = str(self.spark.sql("EXPLAIN COST " + self.with_stand_ins(sql)).collect()[0][0])
        if "== Physical Plan ==" not in text:
            raise ValueError(text.removeprefix("Error occurred during query planning:").strip() or self.cause(sql))
        if refusal := PRINTED_ERROR.search(text):
            raise ValueError(refusal[1])
        if not PHYSICAL_LEAF.search(text.split("== Physical Plan ==")[1]):
            raise UnplannedError("Spark plans it only as it runs: forecast it from a dev run's event log")
        return text

    def cause(self, sql: str) -> str:
        """Why Spark cannot plan `sql`, where EXPLAIN does not say. A DataFrame of a query is planned, and not run."""
        if Statement(sql, 0).is_query:
            with contextlib.redirect_stdout(io.StringIO()):
                self.spark.sql(self.with_stand_ins(sql)).explain()
        return "Spark cannot plan it, and gives no cause: check that its constants fit the types of their columns"

    def create(self, statement: Statement, found: re.Match[str]) -> Json | None:
        name, start = statement.text[found.start(1) : found.end(1)], query_start(statement, found.end())
        clauses = statement.outline[:start]
        using = pattern(r"\b(?:USING|STORED AS) (\w+)").search(clauses)
        table = {
            "target": name.replace("`", ""),
            "format": using[1].lower() if using else self.spark.conf.get("spark.sql.sources.default"),
            "partition_by": statement.names_after(r"\bPARTITIONED BY"),
        }
        if start is not None:
            return self.fill(name, table, statement.text[start:])
        if as_view := FILES_AS_A_TABLE.match(clauses):
            self.spark.sql(f"CREATE OR REPLACE TEMP VIEW{statement.text[as_view.end() :]}")
        elif pattern(r"(?<!SHALLOW) CLONE\b").search(clauses, found.end()):
            self.leave_out(statement)
        elif not self.spark.catalog.tableExists(name):
            columns = statement.names_after(rf"^[\w\s]*?TABLE [\w\s]*?{NAME}")
            self.created[name.lower()] = table | {"columns": columns}
        return None

    def insert(self, statement: Statement, found: re.Match[str]) -> Json:
        name = statement.text[found.start(2) : found.end(2)]
        table = self.created.get(name.lower())
        if table is None:
            try:
                return {"explain": self.explain(statement.text)}
            except UnplannedError:
                # Delta hands its rows to a command of its own.
                table = {"target": name.replace("`", ""), "format": "delta"}
        after = statement.outline[found.end() :]
        start = pattern(r"\b(?:SELECT|WITH|VALUES|FROM|TABLE)\b|\(\s*\)\s*$").search(after)
        if start is None:
            raise ValueError("its query was not found: write it as INSERT INTO name SELECT ...")
        query = statement.text[: found.start()] + statement.text[found.end() + start.start() :]
        write = table | {"appends": found[1].upper() == "INTO"}
        return self.fill(name, write, query) if "columns" in table else {"explain": self.explain(query), "write": write}

    def fill(self, name: str, table: Json, query: str) -> Json:
        """Plans a write to a table that does not exist yet. An empty one stands in for it from here on."""
        explain = self.explain(query)
        described = self.spark.sql("DESCRIBE QUERY " + self.with_stand_ins(query)).collect()
        names = table.get("columns", [])
        names = names[: len(described)] if len(names) >= len(described) else [row[0] for row in described]
        columns = [(name, row[1]) for name, row in zip(names, described)]
        # A scan of no files prints no name, so a column that no query sees tells which table it is.
        mark = f"made_by_query_{len(self.queries)}"
        schema = ", ".join(f"`{name.replace('`', '``')}` {kind}" for name, kind in [*columns, (mark, "int")])
        self.spark.read.schema(schema).parquet().drop(mark).createOrReplaceTempView(last_part(name))
        self.created[name.lower()] = table = table | {"columns": names}
        return {"explain": explain, "write": table | {"mark": mark}}


class UnplannedError(ValueError):
    """A command that shows no physical plan."""


def query_start(statement: Statement, after_name: int) -> int | None:
    """Where the query of a CREATE TABLE starts, if it has one."""
    brackets = (found.start() for found in re.compile(r"\(").finditer(statement.outline, after_name))
    bracketed = [start for start in brackets if BRACKETED_QUERY.match(statement.code, start)][:1]
    found = ITS_QUERY.search(statement.outline, after_name)
    return min(bracketed + ([found.end()] if found else []), default=None)


def last_part(name: str) -> str:
    return str(re.findall(r"`[^`]*`|\w+", name)[-1])


def plan_script(spark: Any, request: Json) -> Json:
    """The plan file of `request["sql"]`."""
    settings, script = session_settings(spark), Script(spark, request["action"])
    with whole_plans(spark), contextlib.ExitStack() as at_the_end:
        at_the_end.callback(script.uncache, None)
        before = session_settings(spark)
        for statement in statements(request["sql"]):
            try:
                query = script.take(statement.filled(script.setting))
            except (PySparkException, ValueError) as error:
                cause = str(error).strip().partition("\n")[0].removesuffix(";")
                raise ValueError(f"in the statement at line {statement.line}: {cause}") from None
            if query is not None:
                changed = {key: value for key, value in session_settings(spark).items() if before.get(key) != value}
                description = f"line {statement.line} of {request['name']}"
                script.queries.append({"description": description, "settings": changed, **query})
    if not script.queries:
        named = "".join(f"; {one['statement']} at line {one['line']} has no plan" for one in script.left_out[:1])
        raise ValueError(f"no statement reads or writes rows, so there is nothing to forecast{named}")
    return plan_file(spark, settings, script.queries) | {"name": request["name"], "left_out": script.left_out}
