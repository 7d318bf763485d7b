//! The one table of scalar functions. To add a function, add its name to a row, or add a row.

use foreshock_types::expr::is_udf;
use std::collections::HashMap;
use std::sync::LazyLock;

use foreshock_types::DataType;

use super::results::{self as r, Call};
use crate::defaults::{FORMATTED_TIMES, TRUNCATED_TIMES, YEARS};
use crate::statistics::Column;
use crate::work::Work;

pub struct Function {
    /// As plans print them, separated by spaces.
    names: &'static str,
    pub work: Cost,
    pub result: fn(&Call) -> Column,
}

#[derive(Clone, Copy)]
pub enum Cost {
    /// A test and a jump.
    Branch,
    /// One instruction or so.
    Plain,
    Of(Work),
    ByType(fn(&Call) -> Work),
}

const fn row(names: &'static str, work: Cost, result: fn(&Call) -> Column) -> Function {
    Function { names, work, result }
}

const CALENDAR: Cost = Cost::Of(Work::Calendar);
const FORMAT: Cost = Cost::Of(Work::Format);
const REGEX: Cost = Cost::Of(Work::Regex);
const JSON: Cost = Cost::Of(Work::Json);
const DIGEST: Cost = Cost::Of(Work::Digest);
/// By the bytes of text, if it reads any.
const USUAL: Cost = Cost::ByType(|call| if call.text_bytes() > 0.0 { Work::TextCall } else { Work::Arithmetic });

#[rustfmt::skip]
const FUNCTIONS: &[Function] = &[
    row("and or not isnull isnotnull", Cost::Branch, r::boolean),
    row("= <=> in", Cost::Plain, r::boolean),
    row("< <= > >=", Cost::ByType(comparison), r::boolean),
    row("like rlike", REGEX, r::boolean),
    row("contains startswith endswith array_contains isnan", USUAL, r::boolean),
    row("might_contain", Cost::Of(Work::ProbeRow), r::boolean),
    row("if case", Cost::Branch, r::choice),
    row("coalesce nvl", USUAL, r::first_present),
    row("knownfloatingpointnormalized normalizenanandzero knownnotnull promote_precision checkoverflow distinct assertnotnull", Cost::Plain, r::same),
    row("+ - * /", Cost::ByType(arithmetic), r::arithmetic),
    row("% pmod", Cost::Plain, r::remainder),
    row("unscaledvalue", Cost::Plain, r::unscaled),
    row("makedecimal", Cost::Plain, r::make_decimal),
    row("exp ln log log10 log2 pow power sqrt sin cos atan2", Cost::Of(Work::Math), |call| call.mixed(DataType::Double)),
    row("round bround", Cost::Of(Work::Math), r::other),
    row("rand randn", Cost::Plain, |call| call.fresh(DataType::Double)),
    row("monotonically_increasing_id", Cost::Plain, |call| call.fresh(DataType::Long)),
    row("uuid", DIGEST, |call| r::digest(call.fresh(DataType::String), 40.0)),
    row("length size datediff hash instr locate", USUAL, |call| call.guessed(DataType::Int)),
    row("xxhash64 floor ceil", USUAL, |call| call.mixed(DataType::Long)),
    row("unix_timestamp to_unix_timestamp", Cost::ByType(parsing), |call| call.mixed(DataType::Long)),
    row("year", CALENDAR, |call| call.coarse(DataType::Int, YEARS)),
    row("quarter", CALENDAR, |call| call.coarse(DataType::Int, 4.0)),
    row("month", CALENDAR, |call| call.coarse(DataType::Int, 12.0)),
    row("weekofyear", CALENDAR, |call| call.coarse(DataType::Int, 53.0)),
    row("dayofyear", CALENDAR, |call| call.coarse(DataType::Int, 366.0)),
    row("dayofmonth", CALENDAR, |call| call.coarse(DataType::Int, 31.0)),
    row("dayofweek weekday", CALENDAR, |call| call.coarse(DataType::Int, 7.0)),
    row("hour", CALENDAR, |call| call.coarse(DataType::Int, 24.0)),
    row("minute second", CALENDAR, |call| call.coarse(DataType::Int, 60.0)),
    row("date_trunc trunc", CALENDAR, |call| call.coarse(call.richest().data_type.clone(), TRUNCATED_TIMES)),
    row("add_months from_utc_timestamp", CALENDAR, r::other),
    row("date_format from_unixtime", FORMAT, |call| r::sized(call.coarse(DataType::String, FORMATTED_TIMES), 16.0)),
    row("gettimestamp to_timestamp", FORMAT, |call| call.mixed(DataType::Timestamp)),
    row("format_number format_string", FORMAT, r::concatenation),
    row("lower upper initcap", Cost::Of(Work::CaseCall), r::same_text),
    row("trim ltrim rtrim reverse", USUAL, r::same_text),
    row("substring substr left right", USUAL, r::substring),
    row("substring_index split_part", USUAL, r::part_of_text),
    row("regexp_extract parse_url", REGEX, r::part_of_text),
    row("regexp_replace regexp_extract_all", REGEX, r::other),
    row("concat concat_ws", USUAL, r::concatenation),
    row("get_json_object", JSON, r::part_of_text),
    row("to_json", JSON, r::concatenation),
    row("from_json json_tuple from_csv from_xml", JSON, r::other),
    row("md5", DIGEST, |call| r::digest(call.mixed(DataType::String), 32.0)),
    row("sha1 sha", DIGEST, |call| r::digest(call.mixed(DataType::String), 40.0)),
    row("sha2", DIGEST, |call| r::digest(call.mixed(DataType::String), 64.0)),
    row("aes_encrypt", DIGEST, r::other),
    row("struct named_struct", USUAL, r::structure),
    row("array", USUAL, r::array),
    row("split", Cost::Of(Work::SplitPart), r::array),
    row("[] element_at", USUAL, |call| r::element_of(call.first())),
    row(".", Cost::Branch, r::field),
];

const USER_DEFINED: Function = row("", Cost::Of(Work::UdfRow), r::other);
const UNLISTED: Function = row("", USUAL, r::other);

pub fn function(name: &str) -> &'static Function {
    static BY_NAME: LazyLock<HashMap<&str, &Function>> = LazyLock::new(|| {
        FUNCTIONS.iter().flat_map(|function| function.names.split(' ').map(move |name| (name, function))).collect()
    });
    let is_users = is_udf(name);
    BY_NAME.get(name).copied().unwrap_or(if is_users { &USER_DEFINED } else { &UNLISTED })
}

fn arithmetic(call: &Call) -> Work {
    match r::arithmetic_type(call) {
        DataType::Decimal { precision, .. } if precision > 18 || call.name == "/" => Work::WideDecimal,
        DataType::Decimal { .. } => Work::Decimal,
        _ => Work::Arithmetic,
    }
}

fn comparison(call: &Call) -> Work {
    match call.richest().data_type {
        DataType::Decimal { .. } => Work::Decimal,
        DataType::String if call.text_bytes() > 0.0 => Work::TextCall,
        _ => Work::Arithmetic,
    }
}

fn parsing(call: &Call) -> Work {
    if call.first().data_type == DataType::String { Work::Format } else { Work::Arithmetic }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_function_is_listed_twice() {
        let mut names: Vec<&str> = FUNCTIONS.iter().flat_map(|function| function.names.split(' ')).collect();
        names.sort_unstable();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}
