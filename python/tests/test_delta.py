import json
import struct
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from tables import profile, run


def counts(column):
    return {top["value"]: top["count"] for top in column["top"]}


def edited_table(path):
    table = pa.table({"n": range(3000), "kind": ["old"] * 3000, "place": ["a b/c", "d%20", None] * 1000})
    write_deltalake(path, table, partition_by=["place"])
    DeltaTable(path).delete("n < 600")
    DeltaTable(path).create_checkpoint()
    DeltaTable(path).update({"kind": "'new'"}, predicate="n >= 2700")
    write_deltalake(path, pa.table({"n": [1], "place": ["e"], "extra": [1.5]}), mode="append", schema_mode="merge")
    return path


def commit(folder, fields, add, features=(), configuration=None, partitions=()):
    """A log of one file, as Delta's PROTOCOL.md gives it, for features that the `deltalake` package does not write."""
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    metadata = {
        "id": "t",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": partitions,
        "configuration": configuration or {},
    }
    size = (folder / "a.parquet").stat().st_size
    add = {"path": "a.parquet", "partitionValues": {}, "size": size, "modificationTime": 0, "dataChange": True} | add
    (folder / "_delta_log").mkdir()
    actions = [{"protocol": protocol}, {"metaData": metadata}, {"add": add}]
    (folder / f"_delta_log/{0:020}.json").write_text("".join(json.dumps(action) + "\n" for action in actions))


def field(name, kind="long", number=None):
    mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
    return {"name": name, "type": kind, "nullable": True, "metadata": mapping if number else {}}


def test_only_the_current_snapshot_counts(tmp_path):
    table = profile(edited_table(tmp_path / "t"))
    assert (table["format"], table["rows"], table["columns"]["extra"]["nulls"]) == ("delta", 2401, 2400)
    assert counts(table["columns"]["kind"]) == {"old": 2100, "new": 300}
    assert counts(table["columns"]["place"]) == {"a b/c": 800, "d%20": 800}
    assert profile(tmp_path / "t", "--where", "place is null")["rows"] == 800
    assert "deleted rows" in run("profile", tmp_path / "t/place=e", status=2).stderr


def test_a_sample_is_a_delta_table(tmp_path):
    run("sample", edited_table(tmp_path / "t"), "--rows", 240, "--output", tmp_path / "out")
    whole, sample = (DeltaTable(path).to_pyarrow_dataset().to_table() for path in (tmp_path / "t", tmp_path / "out/t"))
    assert 230 < len(sample) < 260
    assert all(row in whole.to_pylist() for row in sample.to_pylist()[::20])
    assert set(sample["place"].to_pylist()) == {"a b/c", "d%20", "e", None}


def test_deletion_vectors_hide_their_rows(tmp_path):
    pq.write_table(pa.table({"n": range(10)}), tmp_path / "a.parquet", row_group_size=4)
    # The magic number, then one 32-bit Roaring bitmap with one array container that holds rows 0, 5 and 9.
    bitmap = struct.pack("<IQIIIHHI3H", 1681511377, 1, 0, 12346, 1, 0, 2, 16, 0, 5, 9)
    (tmp_path / "dv.bin").write_bytes(
        struct.pack(">BI", 1, len(bitmap)) + bitmap + zlib.crc32(bitmap).to_bytes(4, "big")
    )
    place = {"storageType": "p", "pathOrInlineDv": (tmp_path / "dv.bin").as_uri(), "offset": 1}
    vector = place | {"sizeInBytes": len(bitmap), "cardinality": 3}
    commit(tmp_path, [field("n")], {"deletionVector": vector}, ["deletionVectors"])
    assert set(counts(profile(tmp_path)["columns"]["n"])) == {1, 2, 3, 4, 6, 7, 8}


def test_mapped_columns_go_by_their_logical_names(tmp_path):
    pq.write_table(pa.table({"col-1": [7], "col-2": [{"col-3": 8}], "col-9": [0]}), tmp_path / "a.parquet")
    inner = {"type": "struct", "fields": [field("x", number=3)]}
    fields = [field("n", number=1), field("s", inner, 2), field("p", number=4)]
    mapping = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "9"}
    commit(tmp_path, fields, {"partitionValues": {"col-4": "9"}}, ["columnMapping"], mapping, ["p"])
    found = {name: counts(column) for name, column in profile(tmp_path)["columns"].items()}
    assert found == {"n": {7: 1}, "s": {}, "s.x": {8: 1}, "p": {9: 1}}


def test_an_unknown_feature_is_refused_by_name(tmp_path):
    pq.write_table(pa.table({"n": [1]}), tmp_path / "a.parquet")
    commit(tmp_path, [field("n")], {}, ["timeMachine"])
    assert "timeMachine" in run("profile", tmp_path, status=2).stderr


def test_physical_names_count_only_under_column_mapping(tmp_path):
    rows = pa.table({"n": [1, 2], "place": [{"x": 1}, {"x": 2}]})
    pq.write_table(rows, tmp_path / "a.parquet")
    place = {"type": "struct", "fields": [field("x", number=3)]}
    fields = [field("n", number=1), field("place", place, 2), field("day", "string", 4)]
    commit(tmp_path, fields, {"partitionValues": {"day": "monday"}}, partitions=["day"])
    for flags in ([], ["--metadata"]):
        columns = profile(tmp_path, *flags)["columns"]
        assert [columns[name]["nulls"] for name in ("n", "place.x", "day")] == [0, 0, 0]
