//! The columns that scalar functions give.

use std::rc::Rc;

use foreshock_types::conceal::Hidden;
use foreshock_types::{DataType, Expr, Field};

use super::evaluate;
use crate::defaults::{EXTRACTED_SHARE, LETTERS, PADDED_SHARE, WORD_BYTES};
use crate::statistics::{Basis, Column, Entity, Figure, Key, Layout, Relation, Size};

/// A function's call, with what its arguments hold.
pub struct Call<'a> {
    pub name: &'a str,
    arguments: &'a [Expr],
    /// Never empty.
    values: Vec<Rc<Column>>,
}

fn words(bytes: f64) -> f64 {
    (bytes / 8.0).ceil() * 8.0
}

fn varies(column: &Column) -> bool {
    column.population.value > 1.0
}

impl<'a> Call<'a> {
    pub fn of(name: &'a str, arguments: &'a [Expr], input: &Relation) -> Self {
        let mut values: Vec<Rc<Column>> = arguments.iter().map(|argument| evaluate(argument, input)).collect();
        if values.is_empty() {
            values.push(Rc::new(Column::untyped(false, Entity::rows_of(0))));
        }
        Call { name, arguments, values }
    }

    pub fn first(&self) -> &Column {
        &self.values[0]
    }

    /// The argument with the most values.
    pub fn richest(&self) -> &Column {
        richest(self.values.iter()).unwrap_or(self.first())
    }

    /// The width of the widest text that it reads.
    pub fn text_bytes(&self) -> f64 {
        let read = self.values.iter().zip(self.arguments).filter(|(_, argument)| !matches!(argument, Expr::Literal(_)));
        read.filter(|(value, _)| value.data_type == DataType::String)
            .map(|(value, _)| value.width())
            .fold(0.0, f64::max)
    }

    fn constant(&self, place: usize) -> Option<f64> {
        if let Some(Expr::Literal(text)) = self.arguments.get(place) { text.parse().ok() } else { None }
    }

    fn total(&self, measure: fn(&Column) -> f64) -> f64 {
        self.values.iter().map(|value| measure(value)).sum()
    }

    /// One value for each combination of its arguments'.
    pub fn mixed(&self, data_type: DataType) -> Column {
        let base = Column { range: None, ..retyped(self.richest(), data_type) };
        let varying = || self.values.iter().filter(|value| varies(value));
        if varying().count() < 2 {
            let renamed =
                |(key, share): &(Key, f64)| (Key { id: key.id.rotate_left(1), text: None, ..Key::null() }, *share);
            return Column { hot: base.hot.iter().map(renamed).collect(), ..base };
        }
        let population = varying().map(|value| value.population.value).product();
        let is_of_one = varying().all(|value| value.entity.id == base.entity.id);
        Column {
            population: Figure::assumed(population, "its arguments' values, combined freely"),
            domain: f64::INFINITY,
            hot: Rc::new([]),
            layout: Layout::default(),
            entity: if is_of_one { Entity { is_key: false, ..base.entity } } else { Entity::rows_of(0) },
            ..base
        }
    }

    /// Likewise, though the function may well give fewer.
    pub fn guessed(&self, data_type: DataType) -> Column {
        let mut column = self.mixed(data_type);
        (column.population.basis, column.entity.is_key) = (Basis::Assumed, false);
        column
    }

    pub fn coarse(&self, data_type: DataType, values: f64) -> Column {
        coarsened(self.richest(), data_type, Figure::assumed(values, "the values that the function can give"))
    }

    /// Another value in each row.
    pub fn fresh(&self, data_type: DataType) -> Column {
        let population = Figure::derived(f64::INFINITY, "no two rows share a value");
        Column { population, ..Column::unknown(data_type, Entity::rows_of(0)) }
    }

    fn text(&self, width: f64, compressed: f64) -> Column {
        let like = self.richest().size;
        let width = if like.width.value > 0.0 { like.width } else { Size::of_type(&DataType::String).width }.at(width);
        Column {
            size: Size { width, compressed, elements: 0.0, collected: false, ..like },
            ..self.mixed(DataType::String)
        }
    }
}

fn richest<'a>(values: impl DoubleEndedIterator<Item = &'a Rc<Column>>) -> Option<&'a Column> {
    values.rev().max_by(|a, b| a.distinct.total_cmp(&b.distinct)).map(Rc::as_ref)
}

pub fn constant(text: &str) -> Column {
    let data_type = match text {
        "true" | "false" => DataType::Boolean,
        _ if text == "null" || text.parse::<i32>().is_ok() => DataType::Int,
        _ if text.parse::<f64>().is_ok() => DataType::Double,
        _ => DataType::String,
    };
    let mut column = Column::unknown(data_type, Entity::rows_of(0));
    if column.data_type == DataType::String {
        column.size = Size {
            width: Figure::derived(words(Hidden::of(text).bytes as f64), "a constant"),
            compressed: 0.0,
            ..column.size
        };
    }
    let (nulls, hot) = if text == "null" { (1.0, vec![]) } else { (0.0, vec![(Key::constant(text), 1.0)]) };
    let range = text.parse().ok().map(|value| (value, value));
    Column { population: Figure::measured(1.0, "a constant"), domain: 1.0, nulls, hot: hot.into(), range, ..column }
}

/// Other values, one for each of `column`'s.
pub fn retyped(column: &Column, data_type: DataType) -> Column {
    let mut other = Column { size: Size::of_type(&data_type), data_type, ..column.clone() };
    other.lineage.unchanged = false;
    other
}

/// Fewer values, spread evenly.
pub fn coarsened(column: &Column, data_type: DataType, values: Figure) -> Column {
    Column {
        population: values.at(values.value.min(column.population.value).max(1.0)),
        domain: values.value.min(column.domain).max(1.0),
        hot: Rc::new([]),
        range: None,
        entity: Entity { is_key: false, ..column.entity },
        ..retyped(column, data_type)
    }
}

pub fn sized(column: Column, width: f64) -> Column {
    Column { size: column.size.resized(Figure::derived(width, "the function's result")), ..column }
}

/// Hexadecimal text, in which LZ4 finds nothing to repeat.
pub fn digest(column: Column, width: f64) -> Column {
    let mut column = sized(column, width);
    column.size.compressed = width - 2.0;
    column
}

pub fn boolean(call: &Call) -> Column {
    coarsened(call.richest(), DataType::Boolean, Figure::measured(2.0, "true and false"))
}

pub fn same(call: &Call) -> Column {
    call.first().clone()
}

pub fn same_text(call: &Call) -> Column {
    let mut column = call.richest().clone();
    column.lineage.unchanged &= call.name.ends_with("trim");
    column
}

/// The default takes over the nulls' rows, and is as hot as they were.
pub fn first_present(call: &Call) -> Column {
    let (first, last) = (call.first(), &call.values[call.values.len() - 1]);
    let defaults = last.hot.iter().map(|(key, share)| (key.clone(), share * first.nulls));
    let hot = first.hot.iter().cloned().chain(defaults).filter(|(_, share)| *share > 0.0).collect();
    let mut column = Column { hot, nulls: first.nulls * last.nulls, ..first.clone() };
    column.lineage.unchanged = false;
    column
}

pub fn choice(call: &Call) -> Column {
    let is_result = |place: &usize| place % 2 == 1 || place + 1 == call.values.len();
    let results: Vec<&Rc<Column>> = (0..call.values.len()).filter(is_result).map(|place| &call.values[place]).collect();
    let widest = results.iter().max_by(|a, b| a.width().total_cmp(&b.width())).map(|widest| widest.as_ref());
    let shaped = richest(results.iter().copied()).filter(|richest| varies(richest)).or(widest).unwrap_or(call.first());
    let basis = results.iter().map(|result| result.population.basis).max().unwrap_or_default();
    let population =
        Figure { basis, ..shaped.population.at(results.iter().map(|result| result.population.value).sum()) };
    let mut column = Column {
        population,
        domain: results.iter().map(|result| result.domain).sum(),
        nulls: 0.0,
        hot: Rc::new([]),
        entity: Entity::rows_of(0),
        layout: Layout::default(),
        ..shaped.clone()
    };
    column.lineage.unchanged = false;
    column
}

pub fn remainder(call: &Call) -> Column {
    let value = call.first();
    match call.constant(1) {
        Some(modulus) => coarsened(value, value.data_type.clone(), value.population.at(modulus.abs())),
        None => other(call),
    }
}

pub fn arithmetic(call: &Call) -> Column {
    Column { range: call.richest().range, ..call.mixed(arithmetic_type(call)) }
}

/// `DecimalPrecision`'s rules, with `adjustPrecisionScale`.
pub fn arithmetic_type(call: &Call) -> DataType {
    let digits = |value: &Rc<Column>| match value.data_type {
        DataType::Decimal { precision, scale } => Some((i32::from(precision), i32::from(scale))),
        _ => None,
    };
    let Some(known) = call.values.iter().find_map(digits) else {
        let is_double = call.name == "/" || call.values.iter().any(|value| value.data_type == DataType::Double);
        return if is_double { DataType::Double } else { call.richest().data_type.clone() };
    };
    // Spark has cast both sides to decimals, but prints a constant without its type.
    let [left, right] = [0, 1].map(|side| call.values.get(side).and_then(digits).unwrap_or((known.1 + 1, known.1)));
    foreshock_spark::formula::decimal_result(call.name, left, right)
}

/// `DecimalAggregates` sums small decimals as longs.
pub fn unscaled(call: &Call) -> Column {
    let value = call.first();
    let units = if let DataType::Decimal { scale, .. } = value.data_type { 10f64.powi(scale.into()) } else { 1.0 };
    Column { range: value.range.map(|(least, most)| (least * units, most * units)), ..retyped(value, DataType::Long) }
}

pub fn make_decimal(call: &Call) -> Column {
    let (precision, scale) = (call.constant(1).unwrap_or(18.0) as u8, call.constant(2).unwrap_or(0.0) as u8);
    let units = 10f64.powi(scale.into());
    let range = call.first().range.map(|(least, most)| (least / units, most / units));
    Column { range, ..retyped(call.first(), DataType::Decimal { precision, scale }) }
}

pub fn substring(call: &Call) -> Column {
    let text = call.richest();
    let length =
        call.constant(call.arguments.len().max(1) - 1).unwrap_or(text.width() / 2.0).clamp(1.0, text.width().max(1.0));
    let mut part = sized(call.coarse(DataType::String, LETTERS.powf(length)), words(length));
    part.size.compressed = text.size.compressed.min(length);
    part
}

pub fn part_of_text(call: &Call) -> Column {
    let text = call.richest();
    let width = (text.width() * EXTRACTED_SHARE).max(8.0);
    let mut part = call.text(width, text.size.compressed.min(width * PADDED_SHARE));
    (part.population.basis, part.entity.is_key) = (Basis::Assumed, false);
    part
}

pub fn concatenation(call: &Call) -> Column {
    call.text(call.total(|value| value.width().max(8.0)) * PADDED_SHARE, call.total(|value| value.size.compressed))
}

pub fn structure(call: &Call) -> Column {
    let named = call.arguments.iter().step_by(2).zip(call.values.iter().skip(1).step_by(2));
    let (fields, values): (Vec<Field>, Vec<&Rc<Column>>) = named
        .map(|(name, value)| (Field { name: name.to_string(), data_type: value.data_type.clone() }, value))
        .unzip();
    let weakest =
        values.iter().map(|value| value.size).max_by_key(|size| size.width.basis).unwrap_or(call.first().size);
    let size = Size {
        width: weakest.width.at(8.0 + values.iter().map(|value| 8.0 + value.width()).sum::<f64>()),
        compressed: values.iter().map(|value| if value.width() > 0.0 { value.size.compressed } else { 8.0 }).sum(),
        elements: 0.0,
        collected: false,
        ..weakest
    };
    Column { size, nulls: 0.0, ..call.mixed(DataType::Struct(fields)) }
}

/// An `UnsafeArrayData`: a header of two words, and a word and some padding for each element.
pub fn array(call: &Call) -> Column {
    let element = call.richest();
    let elements =
        if call.name == "array" { call.values.len() as f64 } else { (element.width() / WORD_BYTES).max(2.0) };
    let mut column = call.text(16.0 + 12.0 * elements + call.total(Column::width), element.size.compressed);
    (column.data_type, column.size.elements) = (DataType::Array(Box::new(element.data_type.clone())), elements);
    column
}

/// One element of an array, or one value of a map.
pub fn element_of(array: &Column) -> Column {
    let (DataType::Array(inner) | DataType::Map(_, inner)) = &array.data_type else {
        return Column::unknown(DataType::String, Entity::rows_of(0));
    };
    let mut element = Column::unknown((**inner).clone(), Entity::rows_of(0));
    if element.width() > 0.0 && array.size.elements > 0.0 {
        let width = array.size.width.at(((array.width() - 16.0) / array.size.elements - 8.0).max(8.0));
        element.size = Size { name: array.size.name, ..element.size.resized(width) };
    }
    element
}

pub fn field(call: &Call) -> Column {
    let (parent, name) = (call.first(), call.arguments.last().map(Expr::to_string).unwrap_or_default());
    let DataType::Struct(fields) = &parent.data_type else { return Column::untyped(false, parent.entity) };
    let field = fields.iter().find(|field| field.name.eq_ignore_ascii_case(&name));
    Column::unknown(field.map_or(DataType::String, |field| field.data_type.clone()), parent.entity)
}

/// A function of which nothing is known gives values like its richest argument's.
pub fn other(call: &Call) -> Column {
    let like = call.richest();
    let mut column = call.guessed(like.data_type.clone());
    if like.width() > 0.0 {
        column.size = Size { width: Figure::assumed(like.width(), "as wide as its argument"), name: None, ..like.size };
    }
    column
}
