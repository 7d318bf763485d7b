//! All that is measured of one column, or of one composite key.

use std::ops::Range;

use anyhow::Result;
use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use foreshock_types::profile::{ColumnProfile, KeyProfile, Lengths, TopValue, Value};
use foreshock_types::{Bytes, Rows};

use super::extent::Extent;
use super::gather::{Held, Stretch};
use crate::sketch::{Casts, Duplicates, Frequent, HOT_SHARE, LeastHashes, Quantiles};
use crate::table::schema::spark_type;
use crate::values::unsafe_row::{Layout, fixed_width};
use crate::values::{Values, key_hashes, without_nulls};

/// Spark's `spark.io.compression.lz4.blockSize`.
const LZ4_BLOCK: usize = 32 << 10;
/// One block is compressed for this many values, which keeps LZ4 to a few percent of the work.
const VALUES_PER_LZ4_BLOCK: u64 = 1 << 18;
/// Of small files that are measured together, one in this many has a block compressed...
const FILES_PER_LZ4_BLOCK: usize = 16;
/// ...and at least this many do.
const LEAST_LZ4_BLOCKS: usize = 4;

/// The sum and the largest of some sizes.
#[derive(Clone, Copy, Default)]
struct Sizes {
    sum: u64,
    max: u64,
}

impl Sizes {
    #[inline]
    fn add(&mut self, size: usize, rows: u64) {
        self.merge(Sizes { sum: size as u64 * rows, max: size as u64 });
    }

    fn merge(&mut self, other: Sizes) {
        (self.sum, self.max) = (self.sum + other.sum, self.max.max(other.max));
    }
}

pub(crate) struct ColumnSketch {
    nulls: u64,
    values: u64,
    repeats: u64,
    pub frequent: Frequent,
    pub least: LeastHashes,
    duplicates: Duplicates,
    quantiles: Quantiles,
    casts: Option<Casts>,
    widths: Sizes,
    lengths: Sizes,
    lz4_bytes: f64,
    /// The compressed bytes of a value in the latest block, how many values had come before that, and its file.
    lz4_latest: Option<(f64, u64, u32)>,
}

impl ColumnSketch {
    pub fn new(seed: u64, counts_duplicates: bool) -> Self {
        Self {
            nulls: 0,
            values: 0,
            repeats: 0,
            frequent: Frequent::default(),
            least: LeastHashes::default(),
            duplicates: Duplicates::new(counts_duplicates),
            quantiles: Quantiles::new(seed),
            casts: None,
            widths: Sizes::default(),
            lengths: Sizes::default(),
            lz4_bytes: 0.0,
            lz4_latest: None,
        }
    }

    pub fn add(&mut self, held: &Held) -> Result<()> {
        let Some(column) = held.joined()?.pop() else { return Ok(()) };
        let array = without_nulls(&column)?;
        let rows = array.len();
        self.nulls += (column.len() - rows) as u64;
        if rows == 0 {
            return Ok(());
        }
        let stretches = held.stretches(|batch| batch.len() - batch.logical_null_count());
        self.lz4_bytes += self.lz4_width(&array, &stretches)? * rows as f64;
        self.values += rows as u64;
        let values = Values::of(&array)?;
        let Some(hashes) = values.hashes() else { return self.add_nested(&array) };
        for hashes in stretches.iter().map(|stretch| &hashes[stretch.rows.clone()]) {
            self.repeats += hashes.iter().zip(&hashes[1..]).filter(|(before, hash)| before == hash).count() as u64;
        }
        self.duplicates.add(hashes.iter().copied());
        let tallies = self.frequent.add(&hashes, |row| Some(values.value(row, array.data_type())));
        match (&tallies, &stretches[..]) {
            (Some(tallies), [only]) => {
                tallies.iter().for_each(|tally| self.least.add(tally.hash, tally.count.into(), only.file));
            }
            _ => self.add_least(&hashes, &stretches),
        }
        if let Values::Bytes(texts) = &values {
            let mut casts = (spark_type(array.data_type()) == "string").then(|| self.casts.get_or_insert_default());
            let mut add = |row: usize, count: u64| {
                let text = texts.get(row);
                self.widths.add(text.len(), count);
                if let Some(casts) = &mut casts {
                    casts.add(text, count);
                }
            };
            match &tallies {
                Some(tallies) => tallies.iter().for_each(|tally| add(tally.first_row as usize, tally.count.into())),
                None => (0..rows).for_each(|row| add(row, 1)),
            }
        } else {
            self.widths.add(fixed_width(array.data_type()).unwrap_or(0), rows as u64);
        }
        if let Some(range) = values.range().filter(|_| *array.data_type() != DataType::Boolean) {
            self.quantiles.add(rows, range, |row| values.number(row).unwrap_or(f64::NAN));
        }
        Ok(())
    }

    fn add_nested(&mut self, array: &ArrayRef) -> Result<()> {
        let layout = Layout::of(array)?;
        for row in 0..array.len() {
            self.widths.add(layout.size(row), 1);
            self.lengths.add(layout.elements(row).map_or(0, |elements| elements.len()), 1);
        }
        Ok(())
    }

    fn add_least(&mut self, hashes: &[u64], stretches: &[Stretch]) {
        for Stretch { file, rows } in stretches {
            hashes[rows.clone()].iter().for_each(|hash| self.least.add(*hash, 1, *file));
        }
    }

    /// The bytes that LZ4 leaves of a value. A block never spans files, whichever of them are measured together.
    fn lz4_width(&mut self, array: &ArrayRef, stretches: &[Stretch]) -> Result<f64> {
        if let [only] = stretches {
            let is_fresh = |(_, since, file): &_| self.values < since + VALUES_PER_LZ4_BLOCK && *file == only.file;
            if let Some((width, ..)) = self.lz4_latest.filter(is_fresh) {
                return Ok(width);
            }
            let width = block_width(&Layout::of(array)?, only.rows.clone());
            return Ok(self.lz4_latest.insert((width, self.values, only.file)).0);
        }
        // Evenly spaced rows choose the files, so that each has its due weight.
        let (layout, blocks) = (Layout::of(array)?, (stretches.len() / FILES_PER_LZ4_BLOCK).max(LEAST_LZ4_BLOCKS));
        let rows = (0..blocks).map(|block| array.len() * (2 * block + 1) / (2 * blocks));
        let chosen = rows.map(|row| &stretches[stretches.partition_point(|stretch| stretch.rows.end <= row)]);
        Ok(chosen.map(|stretch| block_width(&layout, stretch.rows.clone())).sum::<f64>() / blocks as f64)
    }

    /// Adds the rows of a composite key.
    pub fn add_key(&mut self, held: &Held) -> Result<()> {
        let columns = held.joined()?;
        let Some(hashes) = key_hashes(&columns)? else { return Ok(()) };
        let parts = columns.iter().map(|column| Values::of(column)).collect::<Result<Vec<_>>>()?;
        let text = |row| {
            let part = |(column, values): (&ArrayRef, &Values)| match column.is_null(row) {
                true => "null".to_owned(),
                false => values.value(row, column.data_type()).to_string(),
            };
            Some(Value::Text(format!("({})", columns.iter().zip(&parts).map(part).collect::<Vec<_>>().join(", "))))
        };
        self.values += hashes.len() as u64;
        let is_whole = |row: &usize| columns.iter().all(|column| column.is_valid(*row));
        self.duplicates.add((0..hashes.len()).filter(is_whole).map(|row| hashes[row]));
        self.frequent.add(&hashes, text);
        self.add_least(&hashes, &held.stretches(|batch| batch.len()));
        Ok(())
    }

    /// Adds the sketch of the rows that come next.
    pub fn merge(&mut self, piece: ColumnSketch) {
        self.nulls += piece.nulls;
        self.values += piece.values;
        self.repeats += piece.repeats;
        self.frequent.merge(piece.frequent);
        self.least.merge(piece.least);
        self.duplicates.merge(piece.duplicates);
        self.quantiles.merge(piece.quantiles);
        if let Some(casts) = piece.casts {
            self.casts.get_or_insert_default().merge(casts);
        }
        self.widths.merge(piece.widths);
        self.lengths.merge(piece.lengths);
        self.lz4_bytes += piece.lz4_bytes;
    }

    fn top(&self, extent: &Extent) -> Vec<TopValue> {
        let hot = self.frequent.above((self.values + self.nulls) as f64 * HOT_SHARE).into_iter();
        hot.map(|(_, count, value)| TopValue::of(value, extent.scaled(count))).collect()
    }

    /// Over part of a table, the estimator of Haas and Stokes (1998), `Duj1`, for values that lie at random. Values
    /// that keep to their files grow with the rows instead.
    fn distinct(&self, extent: &Extent) -> u64 {
        let (seen, rows) = (self.frequent.distinct().min(self.values) as f64, self.values.max(1) as f64);
        let singles = seen * self.least.share_of_singles();
        let growth_at_random = 1.0 / (1.0 - (1.0 - 1.0 / extent.scale) * singles / rows);
        let clustering = self.least.clustering(&extent.files).filter(|_| seen > 1.0).unwrap_or(0.0);
        (seen * (growth_at_random + clustering * (extent.scale - growth_at_random))).round() as u64
    }

    pub fn finish_key(mut self, columns: &[String], extent: &Extent) -> KeyProfile {
        let duplicates = self.duplicates.count().map(Rows);
        KeyProfile { columns: columns.to_vec(), distinct: self.distinct(extent), top: self.top(extent), duplicates }
    }

    /// The column's figures, and the sample of its values that other columns are compared with.
    pub fn finish(mut self, name: &str, data_type: &DataType, extent: &Extent) -> (ColumnProfile, LeastHashes) {
        let duplicates = self.duplicates.count().filter(|_| !data_type.is_nested()).map(Rows);
        let mean = |sum: f64| (self.values > 0).then(|| rounded(sum / self.values as f64));
        let is_scalar = !data_type.is_nested();
        let lengths = mean(self.lengths.sum as f64).map(|mean| Lengths { mean, max: self.lengths.max });
        let mut casts = self.casts.as_ref().map(Casts::failures).unwrap_or_default();
        casts.iter_mut().for_each(|failures| failures.count = extent.scaled(failures.count.0));
        let profile = ColumnProfile {
            name: name.to_owned(),
            data_type: spark_type(data_type),
            nulls: extent.scaled(self.nulls),
            distinct: is_scalar.then(|| self.distinct(extent)),
            top: self.top(extent),
            mean_width: mean(self.widths.sum as f64),
            max_width: (self.values > 0).then_some(Bytes(self.widths.max)),
            lz4_width: mean(self.lz4_bytes),
            lengths: lengths.filter(|_| matches!(data_type, DataType::List(_) | DataType::Map(..))),
            clustering: self.least.clustering(&extent.files).map(rounded),
            repeats: mean(self.repeats as f64).filter(|_| is_scalar),
            casts,
            duplicates,
            quantiles: self.quantiles.finish(),
            ..ColumnProfile::default()
        };
        (profile, self.least)
    }
}

/// The compressed bytes of a value in one block from the start of `rows`.
fn block_width(layout: &Layout, rows: Range<usize>) -> f64 {
    let (mut block, mut written) = (Vec::with_capacity(LZ4_BLOCK), 0);
    while written < rows.len() && block.len() < LZ4_BLOCK {
        layout.write(rows.start + written, &mut block);
        written += 1;
    }
    // `LZ4BlockOutputStream` stores a block as it is where compressing would enlarge it.
    let packed = block.chunks(LZ4_BLOCK).map(|block| lz4_flex::block::compress(block).len().min(block.len()));
    packed.sum::<usize>() as f64 / written as f64
}

/// Four decimals keep a committed profile short and its diffs quiet.
pub(super) fn rounded(figure: f64) -> f64 {
    (figure * 1e4).round() / 1e4
}
