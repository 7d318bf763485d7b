//! The folders that a scan's partition filters keep, as planned and as the query runs.

use crate::functions::MICROS_A_DAY;
use foreshock_types::DataType;
use foreshock_types::Expr;
use foreshock_types::days::{DayRange, NaiveDate};
use foreshock_types::plan::Scan;

use crate::functions::conditions;
use crate::identity::Id;
use crate::ir::{Change, Node, Purpose, Table};
use crate::operators::Context;
use crate::operators::context::{Estimate, given};
use crate::statistics::{Basis, Column, Figure, Relation};

pub struct Pruning {
    /// The share of the table's rows that are left before dynamic pruning, and the rows left after it.
    static_share: f64,
    kept: f64,
    /// The columns that it prunes by, each with the content of its join's other side and the share that it keeps.
    pruned: Vec<(u64, Id, f64)>,
    /// `None` where the table is known to be read whole.
    pub estimate: Option<Estimate>,
}

/// A timestamp that spans just its table's days is taken to name them. Gives each such column the range that is read.
fn times_of_days(scan: &Scan, table: &Relation) -> Vec<(u64, (f64, f64))> {
    let Some(read) = DayRange::of(scan) else { return Vec::new() };
    let Some((oldest, newest)) =
        table.named(&read.column).filter(|days| days.data_type == DataType::Date).and_then(|days| days.range)
    else {
        return Vec::new();
    };
    let first = oldest.max(read.first.to_epoch_days().into());
    let end = read.last.map_or(newest, |last| newest.min(last.to_epoch_days().into())) + 1.0;
    let is_near = |time: f64, day: f64| (time / MICROS_A_DAY - day).abs() <= 1.0;
    let names_days = |column: &Column| {
        column.data_type == DataType::Timestamp
            && column.range.is_some_and(|(least, most)| is_near(least, oldest) && is_near(most, newest + 1.0))
    };
    let columns = table.columns.iter().filter(|(_, column)| first < end && names_days(column));
    columns.map(|(id, _)| (*id, (first * MICROS_A_DAY, end * MICROS_A_DAY))).collect()
}

/// A few days are less than one step of a table's quantiles, but its profile may have counted each.
fn share_of_days(scan: &Scan, table: &Table) -> Option<f64> {
    let (range, profile) = (DayRange::of(scan)?, table.profile.as_ref().filter(|profile| profile.slice.is_none())?);
    let column = profile.column(&range.column)?;
    let is_on_days = |filter: &Expr| {
        filter.columns().iter().all(|own| own.name.eq_ignore_ascii_case(&range.column))
            && !filter.to_string().starts_with("in(")
    };
    let days = range.listed_in(column);
    let rows = |days: &mut dyn Iterator<Item = &(NaiveDate, f64)>| days.map(|(_, rows)| rows).sum::<f64>();
    let is_read = |day: &NaiveDate| *day >= range.first && range.last.is_none_or(|last| *day <= last);
    let is_counted =
        scan.static_filters().all(is_on_days) && rows(&mut days.iter()) + column.nulls.f64() >= profile.rows.f64();
    is_counted.then(|| rows(&mut days.iter().filter(|(day, _)| is_read(day))) / profile.rows.f64().max(1.0))
}

impl Pruning {
    /// Narrows the columns of `relation`, which is the whole table.
    pub fn of(scan: &Scan, node: &Node, table: &Table, relation: &mut Relation) -> Pruning {
        let rows = relation.rows();
        let of_days = times_of_days(scan, relation);
        let folders = conditions::apply(relation, scan.static_filters(), table.is_one_slice());
        of_days
            .into_iter()
            .for_each(|(id, range)| relation.column_mut(id).into_iter().for_each(|column| column.range = Some(range)));
        let mut pruned = Vec::new();
        for subquery in &node.subqueries {
            let Purpose::Pruning { column } = subquery.purpose else { continue };
            let Some(own) = relation.columns.get(&column) else { continue };
            // A table keeps its folders as it grows, so a larger dimension's keys name as large a share of them.
            let has_fixed_folders =
                own.population.is_assumed() && table.partitions.is_some_and(|all| own.domain <= all);
            let growth = |key: &Column| key.origin().filter(|_| has_fixed_folders).map_or(1.0, |key| key.values_growth);
            let keys = subquery.plan.output.output().map(|key| key.distinct / growth(key)).fold(1.0, f64::max);
            pruned.push((column, subquery.plan.op.content, (keys / own.domain).min(1.0)));
        }
        // Without a profile, a table is what its largest scan read, and a smaller scan keeps its share of that.
        let is_described = table.profile.is_some() || table.contents.is_some();
        let static_share = share_of_days(scan, table).unwrap_or(if is_described { folders.share } else { 1.0 });
        let dynamic_share: f64 = pruned.iter().map(|(.., share)| share).product();
        let reads_a_folder = !table.is_input() && scan.location.as_ref().is_some_and(|path| path.contains('='));
        let kept = rows * static_share * dynamic_share;
        let is_profiled = folders.informed && is_described && !reads_a_folder && pruned.is_empty();
        let basis = if is_profiled { Basis::Derived } else { Basis::Assumed };
        let may_drop = !scan.partition_filters.is_empty() || !is_described || reads_a_folder;
        let estimate = may_drop.then(|| Estimate::new(kept, basis, "the partitions that its filters keep"));
        Pruning { static_share, kept, pruned, estimate }
    }

    /// Leaves `relation` the rows of those folders. Gives their share, and the share before dynamic pruning.
    pub fn apply(self, node: &Node, relation: &mut Relation, context: &Context) -> (f64, f64) {
        let (Pruning { static_share, kept, pruned, estimate }, rows) = (self, relation.rows());
        if node.op.change == Some(Change::Unpruned) {
            relation.rows = Figure::derived(kept, "every partition, since the broadcast that pruned them is gone");
        } else if let Some(estimate) = estimate {
            let figure = given(node, relation).unwrap_or_else(|| context.corrected(node, estimate));
            relation.rows = if figure.value < rows { figure } else { relation.rows };
        }
        let file_share = relation.rows() / rows.max(1e-9);
        let each = (file_share / static_share.max(1e-12)).clamp(1e-12, 1.0).powf(1.0 / pruned.len().max(1) as f64);
        for (id, side, _) in &pruned {
            let Some(column) = relation.column_mut(*id) else { continue };
            column.population.value = (column.population.value * each).max(1.0);
            column.lineage.prefiltered = Some((*side, each));
        }
        (file_share, if pruned.is_empty() { file_share } else { static_share })
    }
}
