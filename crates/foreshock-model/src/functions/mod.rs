//! Expressions: the type, width and values of what they compute, what that costs, and what a condition keeps.

pub mod aggregates;
mod cast;
pub mod conditions;
mod profiled;
mod results;
mod table;

use std::rc::Rc;

use foreshock_types::{DataType, Expr};

pub use self::cast::MICROS_A_DAY;
use self::results::Call;
pub use self::results::element_of;
use crate::statistics::{Column, Entity, Keys, Relation};
use crate::work::{Amounts, Work};
pub use foreshock_types::expr::is_udf;

pub fn evaluate(expr: &Expr, input: &Relation) -> Rc<Column> {
    let mut column = match expr {
        Expr::Column(attribute) => return input.column(attribute),
        Expr::Alias(value, attribute) => {
            let column = evaluate_whole(value, input);
            if !attribute.is_long || column.data_type == DataType::Long {
                return column;
            }
            results::retyped(&column, DataType::Long)
        }
        Expr::Literal(text) => results::constant(text),
        Expr::Cast { value, to, .. } => cast::result(&evaluate(value, input), to),
        Expr::Call(name, arguments) => (table::function(name).result)(&Call::of(name, arguments, input)),
        Expr::Unparsed(..) => Column::untyped(false, Entity::rows_of(0)),
    };
    column.distinct = column.distinct_among(input.rows());
    if column.domain.is_infinite() {
        column.domain = column.distinct;
    }
    Rc::new(column)
}

/// A whole column or key, of which a profile may have counted the values.
fn evaluate_whole(expr: &Expr, input: &Relation) -> Rc<Column> {
    let estimate = evaluate(expr, input);
    let is_computed = matches!(expr, Expr::Call(..) | Expr::Cast { .. });
    let Some(mut column) = is_computed.then(|| profiled::measured(expr, &estimate, input)).flatten() else {
        return estimate;
    };
    column.distinct = column.distinct_among(input.rows());
    Rc::new(column)
}

pub fn keys(keys: &[Expr], input: &Relation) -> Keys {
    Keys::new(keys.iter().map(|key| evaluate_whole(key, input)).collect())
}

/// Adds the work of evaluating `expr` for one row.
pub fn add_work(work: &mut Amounts, expr: &Expr, input: &Relation) {
    expr.walk(&mut |part| match part {
        Expr::Cast { value, to, .. } => work[cast::work(&evaluate(value, input).data_type, to)] += 1.0,
        Expr::Call(name, arguments) => match table::function(name).work {
            table::Cost::Branch => work[Work::Arithmetic] += crate::defaults::BRANCH_SHARE,
            table::Cost::Plain => work[Work::Arithmetic] += 1.0,
            table::Cost::Of(kind) => add_call(work, kind, &Call::of(name, arguments, input)),
            table::Cost::ByType(choose) => {
                let call = Call::of(name, arguments, input);
                add_call(work, choose(&call), &call);
            }
        },
        _ => {}
    });
}

fn add_call(work: &mut Amounts, kind: Work, call: &Call) {
    match kind {
        Work::SplitPart => {
            work[kind] += results::array(call).size.elements;
            return add_call(work, Work::TextCall, call);
        }
        Work::Regex | Work::Json | Work::Digest => work[Work::RegexByte] += call.text_bytes(),
        Work::TextCall | Work::CaseCall => work[Work::TextByte] += call.text_bytes(),
        _ => {}
    }
    work[kind] += 1.0;
}
