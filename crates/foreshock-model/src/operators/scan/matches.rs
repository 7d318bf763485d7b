//! The rows that a MERGE, UPDATE or DELETE matches, and the files that hold them.

use foreshock_types::plan::{Join, JoinKind, Role, Scan};
use foreshock_types::{ColumnProfile, Expr, Operator, TableProfile};

use super::skipping::{Files, by_ranges, own_profile, ranks};
use crate::functions::evaluate;
use crate::ir::{Node, Table, Tables};
use crate::statistics::Column;

/// Files that each span more than this share of a column's values say nothing of where a value lies.
const WIDEST_TELLING_SPAN: f64 = 0.5;
/// With fewer of the listed files touched, they are too coarse a sample of the table's.
const FEWEST_TELLING_FILES: f64 = 4.0;
/// A batch's first step of rank that is this many times as wide as its second holds stray keys, not an even spread.
const STRAY_STEP: f64 = 10.0;

/// A scan of a command's target, and the operator that gives its matching rows.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub node: &'a Node,
    pub scan: &'a Scan,
    pub role: Role,
    matching: &'a Node,
    /// If that is a join: the target's side of it.
    side: Option<usize>,
}

/// Where the matches lie.
pub struct Spread {
    pub files: Files,
    /// Whether anything showed where the batch's keys lie. If not, they are spread evenly.
    pub is_placed: bool,
}

impl<'a> Search<'a> {
    /// The first scan in `plan` whose role `is_wanted`.
    pub fn within(plan: &'a Node, is_wanted: &impl Fn(Role) -> bool) -> Option<Search<'a>> {
        Search::rising(plan, is_wanted).map(|(search, _)| search)
    }

    /// With whether operators further up may still decide which rows match.
    fn rising(node: &'a Node, is_wanted: &impl Fn(Role) -> bool) -> Option<(Search<'a>, bool)> {
        if let Operator::Scan(scan) = node.operator() {
            return match scan.role.filter(|role| is_wanted(*role)) {
                Some(role) => Some((Search { node, scan, role, matching: node, side: None }, true)),
                None => node.own_subqueries().find_map(|plan| Search::within(plan, is_wanted)).map(|own| (own, false)),
            };
        }
        let mut below = node.children.iter().enumerate();
        let (side, (search, is_open)) =
            below.find_map(|(side, child)| Some((side, Search::rising(child, is_wanted)?)))?;
        let reads_data = |below: &Node| matches!(below.operator(), Operator::Scan(scan) if !scan.is_metadata);
        Some(match node.operator() {
            _ if !is_open => (search, false),
            Operator::Join(_) if node.children[1 - side].exists(&reads_data) => {
                (Search { matching: node, side: Some(side), ..search }, false)
            }
            Operator::Filter(_) => (Search { matching: node, ..search }, true),
            Operator::Project(_) | Operator::Reused(_) => (search, true),
            _ => (search, node.is_plumbing()),
        })
    }

    /// The join, with the target's keys and the source's, and the source.
    pub fn join(&self) -> Option<(&'a Join, [&'a [Expr]; 2], &'a Node)> {
        let (Operator::Join(join), Some(side)) = (self.matching.operator(), self.side) else { return None };
        let keys = [&join.left_keys[..], &join.right_keys[..]];
        Some((join, [keys[side], keys[1 - side]], &self.matching.children[1 - side]))
    }

    /// An outer join pads the rows that find no match with nulls.
    pub fn rows(&self) -> f64 {
        let output = &self.matching.output;
        let padded = match self.join() {
            Some((join, keys, _))
                if matches!(join.kind, JoinKind::LeftOuter | JoinKind::RightOuter | JoinKind::FullOuter) =>
            {
                keys.iter().filter_map(|keys| keys.first()).map(|key| evaluate(key, output).nulls).sum()
            }
            _ => 0.0,
        };
        (output.rows() * f64::max(1.0 - padded, 0.0)).min(self.node.rows())
    }

    pub fn rows_in_dev(&self) -> Option<f64> {
        self.matching.op.metrics.rows
    }

    /// Whether rows without a match are changed too, as by WHEN NOT MATCHED BY SOURCE.
    fn takes_every_row(&self) -> bool {
        let kept = self.side.map(|side| [JoinKind::LeftOuter, JoinKind::RightOuter][side]);
        self.join().is_some_and(|(join, ..)| join.kind == JoinKind::FullOuter || Some(join.kind) == kept)
    }

    /// The chance that each file holds a match. `position` is as in [`Shift`](crate::statistics::Shift).
    pub fn spread(&self, table: &Table, tables: &Tables, position: f64) -> Spread {
        let (mut files, _) = by_ranges(self.scan, table);
        let read = self.node.output.scanned().file_share;
        match files.share() {
            0.0 => files.chances.fill(read),
            share => files.scale(read / share),
        }
        if self.takes_every_row() {
            return Spread { files, is_placed: true };
        }
        let is_even = self.join().is_none_or(|(join, ..)| join.kind == JoinKind::LeftAnti);
        let by_key = self.keys(table, tables).min_by(|a, b| span(a.0).total_cmp(&span(b.0)));
        let by_folder = self.folder(table, tables);
        let (columns, is_sure) = match by_key {
            Some((target, _)) if span(target) > WIDEST_TELLING_SPAN && by_folder.is_some() => (by_folder, false),
            Some(_) => (by_key, true),
            None => (by_folder, is_even && files.chances.len() > 1),
        };
        files.informed = is_sure && !self.node.output.rows.is_assumed();
        let (count, rows) = (table.file_count().max(1.0), self.rows());
        let densities = columns
            .map_or(vec![1.0; files.chances.len()], |(target, source)| densities(target, source, rows, position));
        let mean = files.chances.iter().zip(&densities).map(|(read, density)| read * density).sum::<f64>()
            / files.chances.len() as f64;
        // Matches fall into a file as a Poisson count.
        for (chance, density) in files.chances.iter_mut().zip(densities) {
            *chance *= -(-rows * density / mean.max(1e-12) / count).exp_m1();
        }
        let listed = files.chances.len() as f64;
        if let Some((target, source)) =
            columns.filter(|_| count > listed && files.share() * listed < FEWEST_TELLING_FILES)
        {
            let ends = [source.quantiles[0], source.quantiles[source.quantiles.len() - 1]];
            let covered = (mass(target, ends) + span(target)).min(read).min(FEWEST_TELLING_FILES / listed);
            files.chances.fill(covered * -(-rows / (covered * count).max(1e-9)).exp_m1());
        }
        Spread { files, is_placed: columns.is_some() }
    }

    /// The key columns whose values the profiles place on both sides: the target's, and the source's.
    fn keys(
        &self,
        table: &'a Table,
        tables: &'a Tables,
    ) -> impl Iterator<Item = (&'a ColumnProfile, &'a ColumnProfile)> {
        let pairs = self.join().filter(|(join, ..)| join.kind != JoinKind::LeftAnti);
        let pairs = pairs
            .into_iter()
            .flat_map(|(_, [own, theirs], source)| own.iter().zip(theirs).map(move |pair| (pair, source)));
        pairs.filter_map(move |((own, theirs), source)| {
            let target = own_profile(table)?.column(&own.attribute()?.name)?;
            let column = source.output.columns.get(&theirs.attribute()?.id)?;
            source_profile(column, tables)?;
            Some((target, column.profile()?.0)).filter(|(target, source)| are_placed(target, source))
        })
    }

    /// A partition column that the batch has too. Its rows are taken to stay in their partitions.
    fn folder(&self, table: &'a Table, tables: &'a Tables) -> Option<(&'a ColumnProfile, &'a ColumnProfile)> {
        let (_, [_, keys], source) = self.join().filter(|(join, ..)| join.kind != JoinKind::LeftAnti)?;
        let batch = source_profile(source.output.columns.get(&keys.first()?.attribute()?.id)?, tables)?;
        let folders = own_profile(table)?.columns.iter().filter(|column| column.is_partition);
        folders.filter_map(|own| Some((own, batch.column(&own.name)?))).find(|(own, theirs)| are_placed(own, theirs))
    }

    /// The first key, if the target's files overlap in it so far that a batch of any keys meets most of them.
    pub fn unclustered_key(&self, table: &Table) -> Option<String> {
        let own = self
            .join()
            .map_or_else(|| self.filtered_columns(), |(_, [own, _], _)| own.iter().flat_map(Expr::columns).collect());
        let known: Vec<&ColumnProfile> =
            own.iter().filter_map(|column| own_profile(table)?.column(&column.name)).collect();
        let is_spread = |column: &&ColumnProfile| !column.file_ranges.is_empty() && span(column) > WIDEST_TELLING_SPAN;
        known.first().filter(|_| known.iter().all(is_spread)).map(|column| column.name.clone())
    }

    fn filtered_columns(&self) -> Vec<&'a foreshock_types::Attribute> {
        self.scan.data_filters.iter().chain(&self.scan.file_filters).flat_map(Expr::columns).collect()
    }
}

/// The profile of the table that a column comes from, if it is of that very table.
pub fn source_profile<'a>(column: &Column, tables: &'a Tables) -> Option<&'a TableProfile> {
    own_profile(tables.named(&column.origin()?.table)?)
}

fn are_placed(target: &ColumnProfile, source: &ColumnProfile) -> bool {
    let is_time = |column: &ColumnProfile| ["date", "timestamp"].map(|kind| column.data_type.starts_with(kind));
    !target.file_ranges.is_empty()
        && target.quantiles.len() > 1
        && source.quantiles.len() > 1
        && is_time(target) == is_time(source)
}

/// The share of a column's values within a range.
fn mass(column: &ColumnProfile, range: [f64; 2]) -> f64 {
    ranks(column, range).map_or(1.0, |(low, high)| high - low)
}

/// The mean share of a column's values that lie within one file's range.
fn span(column: &ColumnProfile) -> f64 {
    column.file_ranges.iter().map(|range| mass(column, *range)).sum::<f64>() / column.file_ranges.len().max(1) as f64
}

/// For each listed file, how much denser the batch's keys lie in its range than the table's do.
fn densities(target: &ColumnProfile, source: &ColumnProfile, matches: f64, position: f64) -> Vec<f64> {
    let step = 1.0 / (source.quantiles.len() - 1) as f64;
    // Strays may be one key or the step's whole share, and the profile cannot tell which.
    let strays = match source.quantiles[..] {
        [first, second, third, ..] if second - first > STRAY_STEP * (third - second).max(1.0) => {
            (matches * step).max(1.0).powf((position - 1.0) / 2.0)
        }
        _ => 1.0,
    };
    let density = |range: &[f64; 2]| {
        let (low, high) = ranks(source, *range).unwrap_or((0.0, 1.0));
        let in_first = high.min(step) - low.min(step);
        (high - low - in_first * (1.0 - strays)) / mass(target, *range).max(1e-9)
    };
    target.file_ranges.iter().map(density).collect()
}
