//! A written shuffle: its size, and how its rows fall into partitions.

use foreshock_spark::hash::{SEED, murmur3_bytes, murmur3_int, murmur3_long};
use foreshock_types::plan::{Exchange, Partitioning};
use foreshock_types::{DataType, Expr};

use super::compress::{Stream, chance};
use super::task::{Tasks, total};
use crate::defaults::{KEYS_PLACED_A_PARTITION, RANGE_UNEVENNESS};
use crate::functions;
use crate::platform::Rules;
use crate::statistics::{Key, Relation, number, occupancy};
use crate::work::Work;

#[derive(Clone, Debug)]
pub struct Shuffle {
    pub stage: Option<usize>,
    pub rows: f64,
    /// Each row's size as an `UnsafeRow`, and compressed.
    pub row_bytes: f64,
    pub stored_row_bytes: f64,
    /// The bytes that only frame blocks.
    pub framing_bytes: f64,
    pub mappers: f64,
    pub partitions: usize,
    /// Its hot keys and its null, each with its partition and its rows.
    pub hot: Vec<(Key, usize, f64)>,
    /// The other keys.
    pub ordinary_keys: f64,
    unevenness: f64,
}

impl Shuffle {
    /// Adds the work of writing to the `writers`, which give the rows. `ratio` corrects the compressed size of so many.
    pub fn write(
        writers: &mut [Tasks],
        exchange: &Exchange,
        relation: &Relation,
        rules: &Rules,
        ratio: impl Fn(f64) -> f64,
    ) -> Shuffle {
        let partitions = exchange.partitions.unwrap_or(rules.partitions).clamp(1, 1_000_000) as f64;
        let (rows, mappers) = (
            total(writers, |tasks| tasks.output_rows),
            total(writers, |tasks| f64::from(tasks.output_rows > 0.0)).max(1.0),
        );
        let (keys, unevenness): (&[Expr], _) = match &exchange.partitioning {
            Partitioning::Hash(keys) => (keys, 0.0),
            Partitioning::Range(keys) => (keys, RANGE_UNEVENNESS),
            _ => (&[], 0.0),
        };
        let shape = functions::keys(keys, relation);
        let distinct = relation
            .grouping()
            .filter(|_| keys.len() > 1)
            .map_or(shape.distinct(relation.rows()), |grouping| grouping.groups.min(shape.domain()).max(1.0));
        // `RangePartitioner` takes no value twice for a bound.
        let partitions =
            if unevenness > 0.0 { partitions.min((distinct + 1.0).min(rows).round().max(1.0)) } else { partitions };
        let reached =
            if keys.is_empty() || unevenness > 0.0 { partitions } else { occupancy::seen(partitions, distinct) };
        let streams = |rows: f64| occupancy::seen(reached, rows);
        let row_bytes = relation.row_bytes_among(rows);
        let key = if let [key] = keys { key.attribute().map(|key| key.id) } else { None };
        let rows_a_stream = rows / mappers / streams(rows / mappers).max(1e-9);
        let stream = Stream { relation, rows, rows_a_stream, partitions: reached, key, codec: rules.codec };
        let stored_row_bytes = if rules.compresses { stream.bytes_a_row() * ratio(rows) } else { row_bytes + 4.0 };
        let bypasses = partitions <= rules.bypass_partitions as f64;
        for tasks in writers.iter_mut() {
            let Tasks { output_rows: rows, work, .. } = tasks;
            tasks.shuffled_bytes = *rows * stored_row_bytes + streams(*rows) * rules.codec.stream_bytes();
            work[Work::ShuffleRow] += *rows;
            work[Work::ShuffleByte] += *rows * row_bytes;
            work[Work::ShuffleStoredByte] += tasks.shuffled_bytes;
            // The bypass writer makes a file for each partition; the other sorts rows by partition, in memory.
            work[Work::ShuffleBlock] += streams(*rows) * if bypasses { 1.0 } else { 0.1 };
            work[Work::RadixRow] += if bypasses { 0.0 } else { *rows * 0.5 };
            work[Work::RangeRow] += if unevenness > 0.0 { *rows } else { 0.0 };
        }
        let framing_bytes = total(writers, |tasks| streams(tasks.output_rows)) * rules.codec.stream_bytes();
        let data_type = if let [column] = &shape.columns[..] { &column.data_type } else { &DataType::Binary };
        // Ranges are cut to even out rows, so hot keys do not meet.
        let apart = |rank: usize| {
            (unevenness > 0.0).then(|| (rank as f64 * (partitions / shape.heavy().len() as f64).max(1.0)) as u64)
        };
        let hot = shape.heavy().iter().enumerate().map(|(rank, (key, share))| {
            let place = apart(rank).unwrap_or_else(|| partition_of(key, data_type, partitions as u64));
            (key.clone(), (place % partitions as u64) as usize, share * rows)
        });
        let ordinary_keys =
            if keys.is_empty() || unevenness > 0.0 { f64::INFINITY } else { distinct - shape.heavy().len() as f64 };
        let stored_row_bytes = total(writers, |tasks| tasks.shuffled_bytes) / rows.max(1e-9);
        Shuffle {
            stage: None,
            rows,
            row_bytes,
            stored_row_bytes,
            framing_bytes,
            mappers,
            partitions: partitions as usize,
            hot: hot.collect(),
            ordinary_keys,
            unevenness,
        }
    }

    pub fn written_by(self, stage: Option<usize>) -> Shuffle {
        Shuffle { stage, ..self }
    }

    pub fn ordinary_rows(&self) -> f64 {
        (self.rows - self.hot.iter().map(|(_, _, rows)| rows).sum::<f64>()).max(0.0)
    }

    /// Each partition's share of the rows that have no hot key.
    pub fn shares(&self) -> Vec<f64> {
        let (count, keys) = (self.partitions as f64, self.ordinary_keys.max(1.0));
        let mut weights = vec![0.0; self.partitions];
        if keys <= (KEYS_PLACED_A_PARTITION * count).min(100_000.0) {
            (0..keys.round() as u64).for_each(|key| weights[(chance(key) * count) as usize] += 1.0);
        } else {
            let spread = (count / keys).sqrt().max(self.unevenness);
            // Three uniform draws sum to nearly a normal one.
            let normal = |index: u64| 2.0 * (chance(3 * index) + chance(3 * index + 1) + chance(3 * index + 2) - 1.5);
            weights.iter_mut().zip(0..).for_each(|(weight, index)| *weight = (1.0 + spread * normal(index)).max(0.0));
        }
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| weight / total.max(1e-9)).collect()
    }
}

/// Where Spark's hash puts a key. One whose value is unknown goes anywhere.
pub fn partition_of(key: &Key, data_type: &DataType, partitions: u64) -> u64 {
    spark_hash(key, data_type).map_or(key.id as i64 >> 1, i64::from).rem_euclid(partitions as i64) as u64
}

/// `Murmur3Hash` of a key of one column.
fn spark_hash(key: &Key, data_type: &DataType) -> Option<i32> {
    if key.is_null() {
        return Some(SEED);
    }
    let Some(text) = &key.text else { return key.hash };
    Some(match data_type {
        DataType::String => murmur3_bytes(text.as_bytes(), SEED),
        DataType::Long => murmur3_long(text.parse().ok()?, SEED),
        DataType::Timestamp => murmur3_long(number(text, data_type)? as i64, SEED),
        DataType::Byte | DataType::Short | DataType::Int | DataType::Date => {
            murmur3_int(number(text, data_type)? as i32, SEED)
        }
        _ => return None,
    })
}
