//! What a cast gives, and what it costs.

use foreshock_types::DataType;

use super::results::{coarsened, retyped};
use crate::defaults::{DATES, PARSED_DATES, PRINTED_NUMBER_BYTES};
use crate::statistics::{Column, Figure};
use crate::work::Work;

pub const MICROS_A_DAY: f64 = 86_400e6;

pub fn result(column: &Column, to: &DataType) -> Column {
    match (&column.data_type, to) {
        (DataType::Timestamp, DataType::Date) => {
            let range =
                column.range.map(|(least, most)| ((least / MICROS_A_DAY).floor(), (most / MICROS_A_DAY).floor()));
            let days = range.map_or(assumed(DATES), |(first, last)| column.population.at(last - first + 1.0));
            Column { range, ..coarsened(column, DataType::Date, days) }
        }
        (DataType::Byte | DataType::Short | DataType::Int, DataType::Long) => {
            Column { data_type: DataType::Long, ..column.clone() }
        }
        (DataType::Timestamp, DataType::Long | DataType::Double) => {
            Column { range: column.range.map(|(least, most)| (least / 1e6, most / 1e6)), ..retyped(column, to.clone()) }
        }
        (DataType::String, DataType::String) => column.clone(),
        (_, DataType::String) => {
            let mut text = retyped(column, DataType::String);
            (text.size.width.value, text.size.compressed) = PRINTED_NUMBER_BYTES;
            text
        }
        (DataType::String, DataType::Date) => coarsened(column, DataType::Date, assumed(PARSED_DATES)),
        _ => retyped(column, to.clone()),
    }
}

fn assumed(days: f64) -> Figure {
    Figure::assumed(days, "the usual span of dates")
}

pub fn work(from: &DataType, to: &DataType) -> Work {
    match (from, to) {
        (DataType::String, DataType::String) => Work::Arithmetic,
        (DataType::String, DataType::Decimal { .. }) => Work::ParseDecimal,
        (DataType::String, DataType::Date | DataType::Timestamp) => Work::Format,
        (DataType::String, _) | (_, DataType::String) => Work::Parse,
        (DataType::Timestamp, DataType::Date) | (DataType::Date, DataType::Timestamp) => Work::Calendar,
        (_, DataType::Decimal { .. }) | (DataType::Decimal { .. }, _) => Work::Decimal,
        _ => Work::Arithmetic,
    }
}
