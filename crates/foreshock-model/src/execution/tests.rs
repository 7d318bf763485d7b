//! Stated cases for each rule of shuffles, compression and a task's memory.

use std::collections::HashMap;
use std::rc::Rc;

use foreshock_spark::execution::MIB;
use foreshock_types::plan::{Exchange, ExchangeOrigin, Partitioning};
use foreshock_types::{Attribute, DataType, Expr, Settings};

use super::*;
use crate::platform::{Codec, Platform};
use crate::statistics::{Column, Entity, Figure, Key, Relation};
use crate::work::Work;

fn platform(settings: &[(&str, &str)]) -> Platform {
    Platform::stated(&settings.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect(), 4, 4)
}

fn key(id: u64) -> Expr {
    Expr::Column(Attribute { name: format!("c{id}"), id, is_long: false })
}

/// Each column has a type and so many values. Its id is its place.
fn relation(rows: f64, columns: &[(DataType, f64)]) -> Relation {
    let mut relation = Relation::new(Figure::measured(rows, ""));
    for (id, (data_type, values)) in (0..).zip(columns) {
        let plain = Column::unknown(data_type.clone(), Entity::rows_of(1));
        relation.push(id, "c", Column { population: Figure::measured(*values, ""), domain: *values, ..plain });
    }
    relation.normalize();
    relation
}

fn longs(rows: f64, values: f64) -> Relation {
    relation(rows, &[(DataType::Long, values), (DataType::Long, values)])
}

/// By ten tasks.
fn written(relation: &Relation, partitioning: Partitioning, count: u64, settings: &[(&str, &str)]) -> (Shuffle, Tasks) {
    let mut writers = [Tasks { output_rows: relation.rows() / 10.0, ..Tasks::new(10) }];
    let exchange = Exchange { partitioning, partitions: Some(count), origin: ExchangeOrigin::Required };
    let shuffle =
        Shuffle::write(&mut writers, &exchange, relation, &platform(settings).rules(&Settings::new()), |_| 1.0);
    (shuffle, writers[0].clone())
}

fn by_first() -> Partitioning {
    Partitioning::Hash(vec![key(0)])
}

/// What one task with `allowed` bytes has done after `work`.
fn after(platform: &Platform, allowed: f64, work: impl FnOnce(&mut Task)) -> Tasks {
    let (rules, tables) = (platform.rules(&Settings::new()), Default::default());
    let environment =
        Environment { platform, rules, tables, shuffles: HashMap::new(), caches: HashMap::new(), is_replay: false };
    let mut task = Task {
        spent: Default::default(),
        spent_bytes: 0.0,
        environment: &environment,
        partitions: &Partitions::default(),
        share: 1.0,
        hot_share: 1.0,
        depth: 0,
        neighbours: 1.0,
        held: 0.0,
        holds_whole_groups: false,
        totals: Tasks { allowed_bytes: allowed, ..Tasks::new(1) },
    };
    work(&mut task);
    task.totals
}

// `select pmod(hash(1), 200), pmod(hash(1L), 200), pmod(hash(null), 200)`, where those hashes are -559580957,
// -1712319331 and 42.
#[test]
fn a_key_goes_to_the_partition_that_spark_gives_it() {
    assert_eq!([DataType::Int, DataType::Long].map(|kind| partition_of(&Key::of("1"), &kind, 200)), [43, 69]);
    assert_eq!(partition_of(&Key::null(), &DataType::String, 200), 42);
}

#[test]
fn few_keys_leave_partitions_empty_and_many_fill_them_evenly() {
    let shares = |values| written(&longs(1e9, values), by_first(), 200, &[]).0.shares();
    let (few, many) = (shares(10.0), shares(1e8));
    assert!((8..=10).contains(&few.iter().filter(|share| **share > 0.0).count()));
    assert!(many.iter().all(|share| (share * 200.0 - 1.0).abs() < 0.01));
    assert!([few, many].iter().all(|shares| (shares.iter().sum::<f64>() - 1.0).abs() < 1e-9));
}

#[test]
fn hot_keys_and_nulls_are_placed_apart_from_the_other_rows() {
    let mut skewed = longs(1e6, 1e4);
    let column = skewed.column_mut(0).unwrap();
    (column.hot, column.nulls) = (Rc::new([(Key::of("1"), 0.25)]), 0.5);
    let shuffle = written(&skewed, by_first(), 200, &[]).0;
    assert_eq!(Vec::from_iter(shuffle.hot.iter().map(|(_, at, rows)| (*at, *rows))), [(42, 5e5), (69, 2.5e5)]);
    assert_eq!(shuffle.ordinary_rows(), 2.5e5);
}

#[test]
fn there_are_no_more_ranges_than_values_to_bound_them() {
    let ranges = |values| written(&longs(1e6, values), Partitioning::Range(vec![key(0)]), 200, &[]).0.partitions;
    assert_eq!([7.0, 1e4].map(ranges), [8, 200]);
}

#[test]
fn an_uncompressed_row_takes_its_length_its_null_bits_and_a_word_a_column() {
    let (shuffle, _) = written(&longs(1e9, 1e6), by_first(), 1, &[("spark.shuffle.compress", "false")]);
    assert!((shuffle.stored_row_bytes - (4.0 + 8.0 + 16.0)).abs() < 0.01, "{}", shuffle.stored_row_bytes);
}

#[test]
fn past_the_bypass_threshold_a_writer_sorts_its_rows_by_partition() {
    let sorted = |partitions| written(&longs(1e6, 1e6), by_first(), partitions, &[]).1.work[Work::RadixRow];
    assert!(sorted(200) == 0.0 && sorted(201) > 0.0);
}

#[test]
fn rows_compress_better_with_fewer_values_longer_streams_and_zstandard() {
    let bytes = |values, rows_a_stream, codec| {
        Stream { relation: &longs(1e9, values), rows: 1e9, rows_a_stream, partitions: 1.0, key: None, codec }
            .bytes_a_row()
    };
    let usual = bytes(1e6, 1e4, Codec::Lz4);
    assert!((5.0..28.0).contains(&usual), "two values of 20 bits cannot take {usual} bytes");
    assert!(bytes(3.0, 1e4, Codec::Lz4) < 0.6 * usual && bytes(1e6, 1e4, Codec::Zstd) < 0.8 * usual);
    assert!(bytes(1e6, 1.0, Codec::Lz4) > 1.3 * usual);
}

#[test]
fn keys_pack_into_a_long_while_they_are_integers_of_eight_bytes_in_all() {
    let mixed =
        relation(1e6, &[DataType::Int, DataType::Int, DataType::Long, DataType::String].map(|kind| (kind, 1e6)));
    let packs = |ids: &[u64]| packs_into_long(&Vec::from_iter(ids.iter().map(|id| key(*id))), &mixed);
    assert_eq!([&[0, 1][..], &[2], &[0, 2], &[3]].map(packs), [true, true, false, false]);
    let bytes = |keys: &[Expr]| relation_bytes(&mixed, 1e6, keys, MIB);
    assert_eq!(bytes(&[]), 1e6 * mixed.row_bytes());
    assert!(bytes(&[]) < bytes(&[key(2)]) && bytes(&[key(2)]) < bytes(&[key(3)]));
}

#[test]
fn a_sort_spills_only_what_outgrows_its_memory() {
    let sorted = |allowed| {
        let rows = longs(1e8, 1e8);
        after(&platform(&[]), allowed, |task| _ = task.sort(&rows, &[key(0)], Flow::of(1e8), rows.row_bytes()))
    };
    let (roomy, tight) = (sorted(16_384.0 * MIB), sorted(256.0 * MIB));
    assert!(roomy.spilled_bytes == 0.0 && roomy.wanted_bytes > 1e8 * 24.0);
    assert_eq!(tight.wanted_bytes, roomy.wanted_bytes);
    assert!((0.9..1.0).contains(&(tight.work[Work::SpillByte] / (1e8 * 24.0))), "all but the last run");
}

#[test]
fn one_number_is_sorted_by_radix_and_other_keys_by_comparison() {
    let sorted = |keys: &[Expr]| {
        let rows = longs(1024.0, 1e6);
        let work = after(&platform(&[]), 1e9, |task| _ = task.sort(&rows, keys, Flow::of(1024.0), 24.0)).work;
        (work[Work::RadixRow], work[Work::Comparison])
    };
    assert_eq!([sorted(&[key(0)]), sorted(&[key(0), key(1)])], [(1024.0, 0.0), (0.0, 10_240.0)]);
}

#[test]
fn only_a_cluster_waits_for_storage() {
    let waits = |master| {
        let platform = platform(&[("spark.master", master)]);
        after(&platform, 0.0, |task| task.wait_for_storage(3.0 * platform.storage, 0.0)).work[Work::WaitSecond]
    };
    assert_eq!(["local[2]", "yarn"].map(waits), [0.0, 3.0]);
}
