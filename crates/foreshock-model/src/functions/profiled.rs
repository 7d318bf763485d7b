//! Computed columns that a profile has measured, as `profile --for` measures a plan's keys.

use std::rc::Rc;

use foreshock_types::{Attribute, DataType, Expr};

use crate::columns::describe;
use crate::defaults::SKETCH_ERROR;
use crate::statistics::{Column, Figure, Lineage, Origin, Relation};

/// `estimate` with the values that a profile counted of `expr`, if one did.
pub fn measured(expr: &Expr, estimate: &Column, input: &Relation) -> Option<Column> {
    let read: Vec<&Rc<Column>> =
        expr.columns().iter().map(|named| input.columns.get(&named.id)).collect::<Option<_>>()?;
    let richest = read.iter().max_by(|a, b| a.distinct.total_cmp(&b.distinct))?;
    let origin = richest.origin()?;
    let table = origin.table_profile.as_ref()?;
    // An outer join's nulls are not the table's.
    let is_as_profiled = |column: &&Rc<Column>| {
        column.origin().is_some_and(|own| own.table == origin.table)
            && column.profile().is_some_and(|(profile, rows)| column.nulls <= profile.nulls.f64() / rows + SKETCH_ERROR)
    };
    read.iter().all(is_as_profiled).then_some(())?;
    let mut restated = expr.clone();
    restated.replace_columns(&|named| {
        let name = input.columns.get(&named.id)?.origin()?.column.clone();
        Some(Expr::Column(Attribute { name, id: 0, is_long: false }))
    });
    let (text, growth) = (restated.to_string(), origin.table_rows / table.rows.f64().max(1.0));
    let keys = table.computed.iter().filter(|computed| computed.expression == text && computed.rows.0 > 0);
    // It may have been counted behind several filters.
    let miss = |rows: f64| (rows * growth / input.rows().max(1.0)).ln().abs();
    let (profile, rows) = (keys.filter_map(|computed| Some((computed.values.as_ref()?, computed.rows.f64()))))
        .min_by(|a, b| miss(a.1).total_cmp(&miss(b.1)))
        .or_else(|| Some((table.column(&text)?, table.rows.f64())))?;
    let mut column = estimate.clone();
    describe(&mut column, profile, rows);
    // Values that only rename their argument's multiply as those do. Coarser ones do not.
    let is_as_rich = origin
        .profile
        .as_ref()
        .and_then(|own| own.distinct)
        .zip(profile.distinct)
        .is_some_and(|(own, its)| 2 * its > own);
    let values_growth = if is_as_rich { origin.values_growth } else { 1.0 };
    column.population =
        Figure { basis: richest.population.basis, ..column.population.at(column.population.value * values_growth) };
    column.domain = column.distinct_among(rows * growth);
    let origin =
        Origin { column: text, profile: Some(profile.clone()), profiled_rows: rows, values_growth, ..origin.clone() };
    Some(Column { lineage: Lineage { origin: Some(Rc::new(origin)), unchanged: true, ..Lineage::default() }, ..column })
}

/// The share of rows that meet `condition`, if a profile of this very data computed it.
pub fn share(condition: &Expr, input: &Relation) -> Option<f64> {
    let first = input.columns.get(&condition.columns().first()?.id).filter(|column| column.is_counted())?;
    first.origin()?.table_profile.as_ref().filter(|profile| !profile.computed.is_empty())?;
    let column = measured(condition, &Column::unknown(DataType::Boolean, first.entity), input)?;
    let (profile, rows) = column.profile()?;
    profile.top.iter().all(|top| top.identity().is_some()).then_some(())?;
    let count = |wanted: bool| profile.top.iter().find(|top| top.is(&wanted.to_string())).map(|top| top.count.f64());
    // A rare outcome is not listed.
    Some(count(true).unwrap_or((rows - profile.nulls.f64() - count(false).unwrap_or(0.0)).max(0.0)) / rows)
}
