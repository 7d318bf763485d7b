//! What production's profile holds and dev's did not, at the operator that it hurts: a schema that the scan cannot
//! read, a value that the user's code has not met, a date that the writer refuses.

use std::rc::Rc;

use foreshock_spark::conf::Conf;
use foreshock_types::forecast::{Hazard, HazardKind, SchemaFault};
use foreshock_types::plan::{PythonKind, Scan};
use foreshock_types::{ColumnProfile, DataType, Expr, FailureKind, Operator, Place, Rows, TableProfile};

use super::{Check, hazard};
use crate::functions::is_udf;
use crate::ir::{Node, Source};
use crate::statistics::Column;

/// With fewer such rows expected in dev, it probably had none.
const ROWS_SURELY_MET: f64 = 3.0;

/// The columns that an operator hands to the user's own code.
pub fn udf_arguments(node: &Node) -> Vec<Rc<Column>> {
    let input = node.input();
    let mut calls: Vec<&Expr> = Vec::new();
    match node.operator() {
        // pandas has a value for null, so only a function of single values trips on one.
        Operator::Python { kind: PythonKind::Map | PythonKind::Grouped, .. } => {}
        Operator::Python { functions, .. } => calls.extend(functions),
        Operator::JvmCode if node.op.name == "DeserializeToObject" => return input.output().cloned().collect(),
        other => other.evaluated().into_iter().for_each(|expr| {
            expr.walk(&mut |part| calls.extend(matches!(part, Expr::Call(name, _) if is_udf(name)).then_some(part)));
        }),
    }
    calls.into_iter().flat_map(Expr::columns).filter_map(|name| input.columns.get(&name.id).cloned()).collect()
}

/// The earliest value of `column` that `node` writes without an error, if it is a write that refuses some.
pub fn earliest_written(node: &Node, column: &Column, conf: &Conf) -> Option<f64> {
    matches!(node.operator(), Operator::Write(write) if ["parquet", "delta"].contains(&write.format.as_str()))
        .then_some(())?;
    let is = |key: &str, value: &str| conf.text(key).is_some_and(|own| own.eq_ignore_ascii_case(value));
    let [first_date, first_time] =
        foreshock_types::usage::Rejection::FIRST_SAFE_DATE_AND_TIME.map(|first| first as f64);
    let (mode, earliest) = match column.data_type {
        DataType::Date => ("datetime", first_date),
        DataType::Timestamp if is("spark.sql.parquet.outputTimestampType", "INT96") => ("int96", first_time),
        DataType::Timestamp => ("datetime", first_time),
        _ => return None,
    };
    is(&format!("spark.sql.parquet.{mode}RebaseModeInWrite"), "EXCEPTION").then_some(earliest)
}

/// Whether a profile shows that the table has no such column.
fn lacks(profile: &TableProfile, name: &str) -> bool {
    profile.column(name).is_none() && !profile.unmeasured.iter().any(|own| own.eq_ignore_ascii_case(name))
}

fn is_text(profile: &ColumnProfile) -> bool {
    profile.data_type == "string"
}

impl Check<'_> {
    fn dev_profile(&self, table: &str) -> Option<&TableProfile> {
        self.dev_tables.named(table)?.profile.as_deref()
    }

    pub(super) fn schema(&self, node: &Node, scan: &Scan) -> Option<Hazard> {
        let table =
            self.tables.of(node).filter(|table| table.is_input() && table.counted && table.source != Source::Dev)?;
        let (profile, dev) = (table.profile.as_deref()?, self.dev_profile(&table.name));
        let has_types = |profile: &TableProfile| !["csv", "json"].contains(&profile.format.as_str());
        let of_field = |name: &str| {
            let in_dev = dev.and_then(|dev| dev.column(name));
            let Some(own) = profile.column(name) else {
                // A reader that is given its schema fills a missing column with nulls.
                return (in_dev.is_some() && lacks(profile, name))
                    .then_some((SchemaFault::Missing, has_types(profile)));
            };
            let mut twins = profile.columns.iter().filter(|other| other.name.eq_ignore_ascii_case(name));
            if let (Some(a), Some(b)) = (twins.next(), twins.next()) {
                // `JsonInferSchema` takes two records for alike only if all their keys match, whatever their case.
                let sparse = profile.columns.iter().filter(|own| own.nulls.0 > 0).map(|own| &own.name);
                let is_new = |own: &String| !own.eq_ignore_ascii_case(name) && dev.is_some_and(|dev| lacks(dev, own));
                let is_inferred =
                    profile.format == "json" && node.op.table.is_some_and(|place| self.inferred.contains(&place));
                let is_sensitive = self
                    .platform
                    .conf
                    .text("spark.sql.caseSensitive")
                    .is_some_and(|is| is.eq_ignore_ascii_case("true"));
                let is_sure = is_inferred && sparse.chain(&profile.unmeasured).any(is_new);
                return (!is_sensitive).then(|| (SchemaFault::Twins([a.name.clone(), b.name.clone()]), is_sure));
            }
            if !own.conflicting_types.is_empty() && has_types(profile) {
                // From Spark 4 a reader widens numbers, if the file whose schema it takes has the wider type.
                let may_widen = self.platform.conf.version().0 >= 4;
                return Some((SchemaFault::Mixed(own.conflicting_types.clone()), !may_widen));
            }
            let in_dev = in_dev
                .filter(|in_dev| is_text(in_dev) != is_text(own) && has_types(profile) && dev.is_some_and(has_types))?;
            Some((SchemaFault::Retyped([in_dev.data_type.clone(), own.data_type.clone()]), false))
        };
        let faults = scan.schema.iter().filter_map(|field| Some((&field.name, of_field(&field.name)?)));
        let (name, (fault, is_sure)) = faults.rev().max_by_key(|(_, (_, is_sure))| *is_sure)?;
        let place = Place { table: Some(table.name.clone()), column: Some(name.clone()), ..self.place.clone() };
        Some(hazard(HazardKind::Schema(fault), place, is_sure.then_some(FailureKind::Other)))
    }

    pub(super) fn unseen_values(&self, node: &Node) -> Option<Hazard> {
        udf_arguments(node).iter().find_map(|column| {
            let ((profile, rows), origin) = (column.profile()?, column.origin()?);
            let table =
                self.tables.named(&origin.table).filter(|table| table.is_scanned() && table.source != Source::Dev)?;
            let dev = self.dev_profile(&table.name).and_then(|dev| Some((dev.column(&origin.column)?, dev.rows)));
            let is_new = |share: f64, in_dev: Option<bool>| {
                share > 0.0 && !in_dev.unwrap_or(share * table.dev_rows >= ROWS_SURELY_MET)
            };
            let nulls = column.nulls.min(profile.nulls.f64() / rows);
            let malformed = profile.malformed(Rows::round(rows)).map_or(0.0, |failures| failures.count.f64() / rows);
            let (share, are_nulls) = match () {
                _ if is_new(nulls, dev.map(|(dev, _)| dev.nulls.0 > 0)) => (nulls, true),
                _ if is_new(malformed, dev.map(|(dev, rows)| dev.malformed(rows).is_some())) => (malformed, false),
                _ => return None,
            };
            let kind =
                HazardKind::UnseenValues { count: Rows::round((share * node.input().rows()).max(1.0)), are_nulls };
            let (table, column) = (Some(origin.table.clone()), Some(origin.column.clone()));
            Some(hazard(
                kind,
                Place { operator: Some(node.op.name.clone()), table, column, ..self.place.clone() },
                None,
            ))
        })
    }

    pub(super) fn ancient_dates(&self, node: &Node) -> Option<Hazard> {
        node.output.fields.iter().zip(node.output.output()).find_map(|((_, name), column)| {
            let (earliest, origin) = (earliest_written(node, column, &self.platform.conf)?, column.origin()?);
            let is_counted =
                self.tables.named(&origin.table).is_some_and(|table| table.counted && table.source != Source::Dev);
            let is_sure = match self.query.has_ancient_dates(name, self.tables) {
                Some((has_some, risk)) => (is_counted && has_some)
                    .then_some(!risk.may_be_spared && risk.computation.filters.is_empty() == node.keeps_every_row())?,
                None => (is_counted && column.lineage.unchanged && column.range?.0 < earliest)
                    .then(|| node.keeps_every_row())?,
            };
            let (table, name) = (Some(origin.table.clone()), Some(origin.column.clone()));
            let place = Place { operator: Some("write".into()), table, column: name, ..self.place.clone() };
            let failure = is_sure.then_some(FailureKind::InvalidValue);
            Some(hazard(HazardKind::AncientDates, place, failure))
        })
    }
}
