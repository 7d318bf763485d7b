//! What one column holds.

use std::rc::Rc;

use foreshock_spark::cast;
use foreshock_spark::execution::layout::{default_size, fixed_row_bytes, is_variable};
use foreshock_spark::hash::{SEED, murmur3_bytes};
use foreshock_types::conceal::{self, Hidden, Setting, fingerprint};
use foreshock_types::profile::{Measure, TopValue};
use foreshock_types::{ColumnProfile, DataType, Expr, TableProfile};

use super::{Figure, occupancy};
use crate::defaults::{ARRAY_ELEMENTS, CODES, COMPRESSED_SHARE, DATES, FEW_CODES, ID_EXPONENT, INTEGER_CODES};
use crate::identity::{Id, hash};

/// A table's name and a column's, the latter in lower case.
pub type ColumnName = (String, String);

#[derive(Clone, Debug)]
pub struct Column {
    pub data_type: DataType,
    /// How many values its rows draw on. Infinite where no value repeats.
    pub population: Figure,
    /// The values that turn up among the rows. [`Relation::normalize`](super::Relation::normalize) sets it.
    pub distinct: f64,
    /// Its distinct values before any filter, which a join's two sides draw on.
    pub domain: f64,
    /// The share of rows that are null.
    pub nulls: f64,
    /// Values far more frequent than the rest, with their shares of the rows.
    pub hot: Rc<[(Key, f64)]>,
    /// Its least and greatest value, for numbers, dates and times.
    pub range: Option<(f64, f64)>,
    pub size: Size,
    pub layout: Layout,
    pub entity: Entity,
    pub lineage: Lineage,
}

/// How large a value is.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// Its bytes after the row's fixed words.
    pub width: Figure,
    /// The bytes that compression cannot find in earlier values.
    pub compressed: f64,
    /// An array's mean length.
    pub elements: f64,
    /// Whether it gathers its group's rows, so that its bytes in all do not depend on how rows are grouped.
    pub collected: bool,
    /// For a width that no profile gives: the name under which dev can teach it.
    pub name: Option<Id>,
}

/// How values lie in the order of the rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// The share of rows that repeat the row before, beyond chance.
    pub runs: f64,
    /// 1 if each value stays in one task, 0 if values are spread as by chance.
    pub clustering: f64,
}

/// The thing that a column describes, such as a row of a dimension. Its columns vary together.
#[derive(Clone, Copy, Debug)]
pub struct Entity {
    pub id: Id,
    /// How many of them the rows draw on. Infinite until a join repeats them.
    pub population: f64,
    /// Whether this column tells each one from the others.
    pub is_key: bool,
    /// As [`Layout::clustering`], of the things themselves.
    pub clustering: f64,
}

/// Where a column comes from, and what it has been through.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    pub origin: Option<Rc<Origin>>,
    /// Whether it still holds its origin's very values.
    pub unchanged: bool,
    /// Conditions on it that its rows have met.
    pub guards: Vec<Rc<Expr>>,
    /// A runtime filter has done a join's work early: the content of the join's other side, and the share kept.
    pub prefiltered: Option<(Id, f64)>,
    /// The share of its domain that bounds on it have left.
    pub bounded: Option<f64>,
}

/// A table's column.
#[derive(Clone, Debug)]
pub struct Origin {
    pub table: String,
    pub column: String,
    pub table_rows: f64,
    pub profile: Option<ColumnProfile>,
    /// The rows that the profile counted.
    pub profiled_rows: f64,
    /// Its table's whole profile.
    pub table_profile: Option<Rc<TableProfile>>,
    /// How many times more values it has than its profile counted.
    pub values_growth: f64,
}

/// A value that holds many rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub id: Id,
    /// For people. `None` where the profile holds no values.
    pub text: Option<Rc<str>>,
    /// Spark's hash of it, where `text` cannot give that.
    pub hash: Option<i32>,
    /// Likewise, about where it lies on the scale of a profile's quantiles.
    pub near: Option<f64>,
}

impl Key {
    pub fn null() -> Key {
        Key { id: 0, text: Some("null".into()), hash: None, near: None }
    }

    fn id_of(fingerprint: u32) -> Id {
        hash("", [fingerprint.into()])
    }

    pub fn of(text: &str) -> Key {
        Key { id: Key::id_of(fingerprint(text)), text: Some(text.into()), ..Key::null() }
    }

    /// A query's constant, which is shown only if it is no text.
    pub fn constant(text: &str) -> Key {
        let is_shown = Hidden::parse(&conceal::constant(text, Setting::Compared)).is_none();
        match is_shown {
            true => Key::of(text),
            false => Key { text: None, hash: Some(murmur3_bytes(text.as_bytes(), SEED)), ..Key::of(text) },
        }
    }

    /// The value of this rank in a column whose values are not known.
    pub fn anonymous(column: &str, rank: usize) -> Key {
        Key { id: hash(column, [rank as Id]), text: None, ..Key::null() }
    }

    /// The value that a profile lists at this rank of a column.
    pub fn listed(top: &TopValue, column: &str, rank: usize) -> Key {
        let Some(identity) = top.identity() else { return Key::anonymous(column, rank) };
        let text = top.value.as_ref().map(|value| value.to_string().into());
        Key { id: Key::id_of(identity), text, hash: top.hash, near: top.near }
    }

    /// Whether it is known to be this constant of a plan's.
    pub fn is(&self, constant: &str) -> bool {
        self.id == Key::id_of(fingerprint(constant))
    }

    /// Whether a constant can be told to be it or not.
    pub fn is_identified(&self) -> bool {
        self.text.is_some() || self.hash.is_some() || self.near.is_some()
    }

    /// On the scale of a profile's quantiles.
    pub fn number(&self, data_type: &DataType) -> Option<f64> {
        self.near.or_else(|| number(self.text.as_ref()?, data_type))
    }

    pub fn is_null(&self) -> bool {
        self.id == 0
    }
}

impl Origin {
    pub fn name(&self) -> ColumnName {
        (self.table.clone(), self.column.to_lowercase())
    }
}

impl Entity {
    /// The rows of a scan or of an operator, each a thing of its own.
    pub fn rows_of(id: Id) -> Entity {
        Entity { id, population: f64::INFINITY, is_key: false, clustering: 0.0 }
    }
}

impl Size {
    /// What a value's type alone says.
    pub fn of_type(data_type: &DataType) -> Size {
        let guess = |width| Figure::assumed(width, "the usual width of its type");
        let width = match data_type {
            DataType::Array(_) | DataType::Map(..) => guess(16.0 + ARRAY_ELEMENTS * default_size(data_type)),
            DataType::Struct(fields) => guess(fixed_row_bytes(fields.len()) + default_size(data_type) / 2.0),
            DataType::String | DataType::Binary => guess(default_size(data_type)),
            DataType::Other(_) => Figure::assumed(0.0, "a value of unknown type is taken for a number"),
            other => Figure::derived(if is_variable(other) { default_size(other) } else { 0.0 }, "its type"),
        };
        let is_list = matches!(data_type, DataType::Array(_) | DataType::Map(..));
        let elements = if is_list { ARRAY_ELEMENTS } else { 0.0 };
        Size { width, compressed: width.value * COMPRESSED_SHARE, elements, collected: false, name: None }
    }

    /// Another width, which compresses as this one does.
    pub fn resized(self, width: Figure) -> Size {
        let share = if self.width.value > 0.0 { self.compressed / self.width.value } else { COMPRESSED_SHARE };
        Size { width, compressed: width.value * share, ..self }
    }
}

impl Column {
    /// A column of which only the type is known.
    pub fn unknown(data_type: DataType, entity: Entity) -> Column {
        let values = match data_type {
            DataType::Boolean => 2.0,
            DataType::Byte | DataType::Short | DataType::Date => DATES,
            DataType::Int => INTEGER_CODES,
            _ => f64::INFINITY,
        };
        Column {
            size: Size::of_type(&data_type),
            data_type,
            population: Figure::assumed(values, "the usual number of values of its type"),
            distinct: values,
            domain: values,
            nulls: 0.0,
            hot: Rc::new([]),
            range: None,
            layout: Layout::default(),
            entity: Entity { is_key: false, ..entity },
            lineage: Lineage::default(),
        }
    }

    /// A column whose type the plan does not print. Only a bigint gives itself away.
    pub fn untyped(is_long: bool, entity: Entity) -> Column {
        Column::unknown(if is_long { DataType::Long } else { DataType::Other("unknown".into()) }, entity)
    }

    pub fn width(&self) -> f64 {
        self.size.width.value
    }

    /// Whether a profile of this very data counted its values.
    pub fn is_counted(&self) -> bool {
        self.population.is_measured()
    }

    /// Whether its profile's quantiles say what share a range keeps.
    pub fn has_ranks(&self) -> bool {
        let is_fine =
            |profile: &ColumnProfile| profile.estimated.contains(&Measure::Quantiles) && profile.quantiles.len() >= 10;
        self.is_counted() || self.profile().is_some_and(|(profile, _)| is_fine(profile))
    }

    /// Whether no two of the rows share a value, as far as is known.
    pub fn is_unique(&self) -> bool {
        self.entity.is_key && self.entity.population.is_infinite()
    }

    /// The most values that any number of its rows can show.
    pub fn most_values(&self) -> f64 {
        if self.is_unique() { self.distinct } else { self.distinct_among(f64::MAX).min(self.domain) }
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.lineage.origin.as_deref()
    }

    /// Its origin's profile and the rows that it counted, if that still describes its values.
    pub fn profile(&self) -> Option<(&ColumnProfile, f64)> {
        let origin = self.origin().filter(|_| self.lineage.unchanged)?;
        Some((origin.profile.as_ref()?, origin.profiled_rows.max(1.0)))
    }

    /// Its hot values and its null, each with its share of the rows.
    pub fn heavy(&self) -> impl Iterator<Item = (Key, f64)> {
        self.hot.iter().cloned().chain((self.nulls > 0.0).then(|| (Key::null(), self.nulls)))
    }

    /// The share of rows that are neither null nor hot.
    pub fn ordinary_share(&self) -> f64 {
        (1.0 - self.nulls - self.hot.iter().map(|(_, share)| share).sum::<f64>()).max(0.0)
    }

    /// The values that turn up among `rows`.
    pub fn distinct_among(&self, rows: f64) -> f64 {
        let hot = self.hot.len() as f64;
        let draws = occupancy::seen(self.entity.population, rows * self.ordinary_share());
        let others = (self.population.value - hot).max(0.0);
        let others =
            if self.entity.is_key { draws.min(occupancy::seen(others, rows)) } else { occupancy::seen(others, draws) };
        (others + hot).min(self.population.value).min(rows).max(1.0)
    }

    /// Takes `distinct` to be what `rows` show, and works back to the population.
    pub fn show(&mut self, distinct: f64, rows: f64) {
        let hot = self.hot.len() as f64;
        let others = (distinct - hot).max(0.0);
        let draws = occupancy::seen(self.entity.population, rows * self.ordinary_share());
        let others = if others < 1.0 { others } else { occupancy::domain(others, draws) };
        self.population.value = (others + hot).max(1.0);
    }
}

/// A constant as a profile's quantiles count it.
pub fn number(text: &str, data_type: &DataType) -> Option<f64> {
    match data_type {
        DataType::Date => cast::to_date(text.as_bytes()).map(f64::from).or(text.parse().ok()),
        DataType::Timestamp => text.parse().ok().or(cast::to_timestamp(text.as_bytes()).map(|micros| micros as f64)),
        _ => text.parse().ok(),
    }
}

/// The power of the rows by which so many `values` multiply, where one dev run and no profile must tell.
pub fn guessed_exponent(data_type: &DataType, values: f64) -> f64 {
    match (data_type, values) {
        (_, ..=FEW_CODES) | (DataType::Boolean | DataType::Byte | DataType::Short | DataType::Date, _) => 0.0,
        (DataType::Long | DataType::Timestamp, _) => 1.0,
        (_, ..=CODES) => 0.0,
        _ => ID_EXPONENT,
    }
}
