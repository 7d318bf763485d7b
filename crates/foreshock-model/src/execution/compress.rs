//! How large shuffled rows are once compressed.
//!
//! That depends on how columns lie side by side, and on how few rows share a block. So rows like production's are made
//! up, laid out as `UnsafeRowSerializer` lays them out, and put through the codec.

use std::cell::RefCell;
use std::collections::HashMap;

use foreshock_spark::execution::layout::fixed_row_bytes;
use foreshock_types::DataType;

use crate::defaults::{LEAST_MADE_UP_BYTES, LEAST_MADE_UP_SHARE, TEXT_SYMBOLS, WIDEST_MADE_UP};
use crate::identity::{Id, hash};
use crate::platform::Codec;
use crate::statistics::{Column, LIST_HEADER_BYTES, Relation};

/// `LZ4BlockOutputStream` frames each block, and ends each stream, with this many bytes.
const LZ4_FRAME_BYTES: f64 = 21.0;
/// A Zstandard frame's header with its first block's, and the empty block that ends it.
const ZSTD_FRAME_BYTES: [f64; 2] = [9.0, 3.0];
const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
/// So many streams' sizes are remembered.
const MOST_REMEMBERED: usize = 1 << 16;

thread_local! {
    /// A loop's rounds, an interval's ends and a search's trials make up the same rows again and again.
    static REMEMBERED: RefCell<HashMap<Id, f64>> = RefCell::default();
}

impl Codec {
    /// What each stream takes, however few its rows.
    pub fn stream_bytes(self) -> f64 {
        match self {
            Codec::Lz4 => 2.0 * LZ4_FRAME_BYTES,
            Codec::Zstd => ZSTD_FRAME_BYTES.iter().sum(),
        }
    }

    fn block_bytes(self) -> usize {
        if self == Codec::Lz4 { 32 * 1024 } else { 128 * 1024 }
    }

    fn compressed(self, block: &[u8]) -> f64 {
        match self {
            Codec::Lz4 => {
                let frame = if block.len() >= self.block_bytes() { LZ4_FRAME_BYTES } else { 0.0 };
                lz4_flex::block::compress(block).len().min(block.len()) as f64 + frame
            }
            // `spark.io.compression.zstd.level`.
            Codec::Zstd => zstd::bulk::compress(block, 1)
                .map_or(block.len() as f64, |frame| frame.len() as f64 - ZSTD_FRAME_BYTES[0]),
        }
    }
}

/// SplitMix64's finalizer: the same number always gives the same bits.
fn scramble(seed: u64) -> u64 {
    let bits = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// A number from 0 to 1 that depends only on `seed`.
pub fn chance(seed: u64) -> f64 {
    (scramble(seed) >> 11) as f64 / (1u64 << 53) as f64
}

/// The rows of one shuffle, as one mapper sends them to one reducer.
pub struct Stream<'a> {
    pub relation: &'a Relation,
    /// The rows that are shuffled in all.
    pub rows: f64,
    pub rows_a_stream: f64,
    pub partitions: f64,
    /// The column by which rows are partitioned, if it is one.
    pub key: Option<u64>,
    pub codec: Codec,
}

/// What a stream's key holds.
#[derive(Clone, Copy)]
enum Keyed {
    Ordinary,
    Null,
    Hot,
}

impl Stream<'_> {
    /// The compressed bytes of a row.
    pub fn bytes_a_row(&self) -> f64 {
        let key = self.key.and_then(|key| self.relation.columns.get(&key)).filter(|_| self.partitions > 1.0);
        // A key that is most of its reducer's stream makes its rows more alike.
        let filling = |share: f64| if share * self.partitions > 1.0 { share } else { 0.0 };
        let (null, hot) =
            key.map_or((0.0, 0.0), |key| (filling(key.nulls), key.hot.iter().map(|(_, share)| filling(*share)).sum()));
        let kinds = [(Keyed::Ordinary, 1.0 - null - hot), (Keyed::Null, null), (Keyed::Hot, hot)];
        let made_up = kinds.into_iter().filter(|(_, share)| *share > LEAST_MADE_UP_SHARE);
        let (bytes, all) = made_up
            .fold((0.0, 0.0), |(bytes, all), (keyed, share)| (bytes + share * self.bytes_of(keyed), all + share));
        bytes / all
    }

    fn bytes_of(&self, keyed: Keyed) -> f64 {
        let (mut columns, mut beyond) = (Vec::new(), 0.0);
        for (id, column) in self.relation.fields.iter().filter_map(|(id, _)| self.relation.columns.get_key_value(id)) {
            let width =
                if column.size.collected { self.relation.width_among(column, self.rows) } else { column.width() };
            beyond += (width - WIDEST_MADE_UP).max(0.0) * column.size.compressed / column.width().max(1.0);
            columns.push(self.recipe(column, width.min(WIDEST_MADE_UP), self.key == Some(*id), keyed));
        }
        let rows_a_block = self.rows_a_stream.round().min(self.codec.block_bytes() as f64);
        let name = hash("", columns.iter().map(Recipe::name).chain([rows_a_block.to_bits(), self.codec as Id]));
        let within = REMEMBERED.with_borrow_mut(|known| {
            if known.len() >= MOST_REMEMBERED {
                known.clear();
            }
            *known.entry(name).or_insert_with(|| compress_rows(&columns, rows_a_block, self.codec))
        });
        within + beyond
    }

    fn recipe(&self, column: &Column, width: f64, is_key: bool, keyed: Keyed) -> Recipe {
        let key = self.key.and_then(|key| self.relation.columns.get(&key));
        let follows_key = is_key || key.is_some_and(|key| key.entity.is_key && key.entity.id == column.entity.id);
        let key_runs = key.map_or(0.0, |key| key.layout.runs);
        // Neighbouring rows with one key stay together; other neighbours are dealt apart. A partition's own column keeps
        // its value through a whole file, however rows are dealt.
        let runs = match column.layout.runs {
            own if is_key || self.partitions <= 1.0 => own,
            own if (1.0 - own) * self.partitions < 1.0 - key_runs => 1.0 - (1.0 - own) * self.partitions,
            own => own.min(key_runs),
        };
        let (run, values) = (1.0 / (1.0 - runs).max(1e-3), column.domain.max(1.0));
        let hot = column.hot.iter().enumerate().map(|(place, (key, share))| {
            let value = key.number(&column.data_type).zip(column.range);
            let rank =
                value.map(|(value, (least, most))| (value - least) / (most - least).max(1e-9) * (column.domain - 1.0));
            (*share, rank.unwrap_or(place as f64))
        });
        let things = column.entity.population / if follows_key { self.partitions } else { 1.0 };
        let table_rows = column.origin().map_or(self.rows, |origin| origin.table_rows).max(1.0);
        let is_serial = column.is_unique()
            && table_rows < 1.1 * values
            && column.range.is_some_and(|(least, most)| most - least < 1.1 * values);
        let (order, stride) = match keyed {
            Keyed::Null if follows_key => (Order::Null, 0.0),
            Keyed::Hot if follows_key => (Order::Same, 0.0),
            _ if is_serial || column.layout.clustering > 0.9 && values > 1e4 && !things.is_finite() => {
                let rows = if column.is_unique() { table_rows.min(values) } else { table_rows };
                (Order::Rising, self.partitions * values / rows * run)
            }
            _ if column.is_unique() => (Order::Scattered, 0.0),
            _ => (Order::Drawn, if is_key { self.partitions.min(values) } else { 1.0 }),
        };
        // Prices and times are round numbers, whose bits repeat. Their count within their range tells how round.
        let spacing = column.range.map(|(least, most)| {
            let step = ((most - least) / (column.domain - 1.0).max(1.0)).max(1e-12);
            [least, step, 10f64.powf(-(step.log10() + 0.1).floor())]
        });
        let header = if column.size.collected { LIST_HEADER_BYTES } else { 0.0 };
        Recipe {
            data_type: column.data_type.clone(),
            width,
            // Finding the rest again costs three of the bytes that a value was measured to take.
            novel: (column.size.compressed * ((width - header) / column.width().max(1.0)).min(1.0) - 3.0).max(1.0),
            run,
            // A hot key fills one reducer's stream, and is absent from the others.
            nulls: if is_key { 0.0 } else { column.nulls },
            hot: hot.filter(|_| !is_key).collect(),
            values,
            distinct: column.distinct,
            things,
            things_salt: scramble(column.entity.population as u64),
            order,
            stride,
            spacing,
        }
    }
}

/// How a column's values follow each other.
#[derive(Clone, Copy)]
enum Order {
    Null,
    Same,
    Rising,
    /// Each one once.
    Scattered,
    Drawn,
}

/// All that decides one column's made-up values.
struct Recipe {
    data_type: DataType,
    width: f64,
    /// The bytes in which a value differs from the column's others.
    novel: f64,
    /// The rows that share a value with their neighbours.
    run: f64,
    nulls: f64,
    /// Each hot value's share and rank.
    hot: Vec<(f64, f64)>,
    values: f64,
    distinct: f64,
    /// How many things, such as a dimension's rows, it describes. The columns of one thing come again together.
    things: f64,
    things_salt: u64,
    order: Order,
    /// How far apart its values are.
    stride: f64,
    /// Its least value, the step between values, and the units that they are rounded to.
    spacing: Option<[f64; 3]>,
}

fn compress_rows(columns: &[Recipe], rows_a_block: f64, codec: Codec) -> f64 {
    let widest = columns.iter().map(|column| column.width).fold(0.0, f64::max);
    let offsets: Vec<u64> = (0..widest as u64 + 16).map(scramble).collect();
    let (mut rows, mut raw, mut compressed) = (0u64, 0, 0.0);
    let mut block = Vec::with_capacity(codec.block_bytes());
    while raw < LEAST_MADE_UP_BYTES {
        let first = rows;
        block.clear();
        while block.is_empty() || block.len() < codec.block_bytes() && ((rows - first) as f64) < rows_a_block {
            write_row(&mut block, columns, rows, &offsets);
            rows += 1;
        }
        raw += block.len();
        compressed += codec.compressed(&block);
    }
    compressed / rows as f64
}

fn write_row(block: &mut Vec<u8>, columns: &[Recipe], row: u64, offsets: &[u64]) {
    let start = block.len() + 4;
    let words = start + 8 * columns.len().div_ceil(64);
    block.resize(start + fixed_row_bytes(columns.len()) as usize, 0);
    for (place, column) in columns.iter().enumerate() {
        let salt = scramble(place as u64);
        let word = match column.value(row, salt) {
            None => {
                block[start + place / 8] |= 1 << (place % 8);
                0
            }
            Some(value) if column.width > 0.0 => {
                let offset = block.len() - start;
                let length = column.write_bytes(block, scramble(value as u64 ^ salt), salt, offsets);
                (offset as u64) << 32 | length as u64
            }
            Some(value) => column.fixed_word(value),
        };
        block[words + 8 * place..][..8].copy_from_slice(&word.to_le_bytes());
    }
    let length = (block.len() - start) as u32;
    block[start - 4..start].copy_from_slice(&length.to_be_bytes());
}

impl Recipe {
    fn name(&self) -> Id {
        let Recipe {
            data_type,
            width,
            novel,
            run,
            nulls,
            hot,
            values,
            distinct,
            things,
            things_salt,
            order,
            stride,
            spacing,
        } = self;
        let plain = [*width, *novel, *run, *nulls, *values, *distinct, *things, *stride];
        let numbers = plain.into_iter().chain(hot.iter().flat_map(|(share, rank)| [*share, *rank]));
        let bits = numbers.chain(spacing.iter().flatten().copied()).map(f64::to_bits);
        hash(&data_type.to_string(), bits.chain([*things_salt, *order as Id, hot.len() as Id]))
    }

    /// Which of the column's values a row has, counted from the least; `None` for null.
    fn value(&self, row: u64, salt: u64) -> Option<f64> {
        let Recipe { run, values, distinct, stride, .. } = *self;
        match self.order {
            Order::Null => return None,
            Order::Same => return Some((values / 3.0).floor()),
            _ => {}
        }
        let turn = (row as f64 / run + chance(row) * 0.5 * (run - 1.0).min(1.0)) as u64;
        let turn = if self.things.is_finite() { (chance(turn ^ self.things_salt) * self.things) as u64 } else { turn };
        let mut draw = chance(turn ^ salt);
        if draw < self.nulls {
            return None;
        }
        draw -= self.nulls;
        for (share, rank) in &self.hot {
            if draw < *share {
                return Some(*rank);
            }
            draw -= share;
        }
        let draw = chance(turn ^ scramble(salt));
        Some(match self.order {
            Order::Rising => (values / 3.0 + (turn as f64 + draw) * stride).floor() % values,
            // The golden ratio's multiples never meet.
            Order::Scattered => ((turn as f64 * GOLDEN_RATIO).fract() * values).floor(),
            _ => {
                (draw * distinct.min(values) / stride).floor() * stride * (values / distinct.max(1.0)).max(1.0).floor()
            }
        })
    }

    fn fixed_word(&self, rank: f64) -> u64 {
        let value = self.spacing.map_or(rank, |[least, step, units]| ((least + rank * step) * units).round() / units);
        let has_range = self.spacing.is_some();
        match self.data_type {
            DataType::Double => (if has_range { value } else { rank * 0.37 }).to_bits(),
            DataType::Float => (value as f32).to_bits().into(),
            DataType::Decimal { scale, .. } if has_range => (value * 10f64.powi(scale.into())).round() as i64 as u64,
            DataType::Timestamp if !has_range => (1.7e15 + rank * 1e6) as u64,
            DataType::Date if !has_range => 19_000 + rank as u64,
            DataType::Int | DataType::Date => (value.round() as i32 as u32).into(),
            _ => value.round() as i64 as u64,
        }
    }

    /// Writes a value that is like the column's others but for its novel bytes, and gives its length.
    fn write_bytes(&self, block: &mut Vec<u8>, value: u64, salt: u64, offsets: &[u64]) -> usize {
        let words = ((self.width / 8.0 + chance(value)) as usize).max(1);
        let length = match self.data_type {
            DataType::String if self.distinct <= 64.0 => words * 8 - (value % 6) as usize,
            DataType::String => words * 8 - 3,
            DataType::Decimal { .. } => 4,
            _ => words * 8,
        };
        let novel = match self.data_type {
            DataType::Decimal { .. } => 4,
            _ if self.distinct <= 64.0 => length,
            _ => (self.novel + chance(!value)) as usize,
        };
        let (common, end) = (length - novel.min(length), block.len() + words * 8);
        let is_text = self.data_type == DataType::String;
        let byte = |seed: u64| 1 + if is_text { scramble(seed) % TEXT_SYMBOLS } else { scramble(seed) % 255 } as u8;
        block.extend(offsets[..common].iter().map(|at| byte(salt ^ at)));
        block.extend(offsets[common..length].iter().map(|at| byte(value ^ at)));
        block.resize(end, 0);
        length
    }
}
