//! Reads a table, or makes rows.

mod facts;
mod lakehouse;
mod matches;
mod metadata;
mod skipping;
mod work;

use std::rc::Rc;

use foreshock_spark::execution::layout::{default_size, default_size_of_text, is_variable};
use foreshock_types::plan::Scan;
use foreshock_types::profile::TableProfile;
use foreshock_types::{Attribute, DataType, Expr};

pub use self::facts::of_table;
pub use self::lakehouse::{is_small, target_file_bytes};
pub use self::matches::{Search, source_profile};
use super::context::Estimate;
use super::{Context, Pass, Rule, planned_row_bytes};
use crate::columns::data_type;
use crate::defaults::{LEAST_DECODED_SHARE, SCHEMA_OVER_STORED, SKIPPING_SHOWN_BELOW, USUAL_DEFAULT_SIZE};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions::{conditions, evaluate};
use crate::identity::hash;
use crate::ir::{Node, Purpose, Table, Tables};
use crate::statistics::storage::encoded_bytes;
use crate::statistics::{Column, Detail, Entity, Figure, Layout, Relation, Scanned, Size};

impl Rule for Scan {
    /// Its keys follow from its columns, so [`of_table`] adds them afterwards.
    fn facts(&self, _: &Node) -> Option<Facts> {
        Some(Facts::default())
    }

    fn estimate(&self, node: &Node, context: &mut Context) -> Rc<Relation> {
        let table = context.tables.of(node);
        let mut own_rows = Figure::assumed(node.op.metrics.task_rows.unwrap_or(1.0), "as in dev");
        let described = self.table.as_ref().filter(|_| self.is_metadata && context.pass == Pass::Forecast);
        if let Some(files) = described.and_then(|name| context.tables.named(name)).map(Table::file_count)
            && files > own_rows.value
        {
            own_rows = Figure::derived(files, "an entry for each of the table's files");
        }
        let mut relation = Relation::new(table.map_or(own_rows, Table::rows_figure));
        // The first column's id tells two scans of one table apart.
        let entity = Entity::rows_of(self.output.first().map_or(node.op.identity, |column| column.id));
        let mut stored = Vec::new();
        for (place, attribute) in self.output.iter().enumerate() {
            let (column, bytes) = column(self, node, place, entity, context);
            relation.push_as(attribute, column);
            stored.push(bytes);
        }
        let Some(table) = table else { return Rc::new(relation) };
        let row_bytes = stored_row_bytes(self, &relation, &stored, table);
        let chooses = lakehouse::chooses_files(self, node, table);
        let (file_share, static_share) = match chooses {
            true => lakehouse::choose(self, node, table, &mut relation, context),
            false => prune(self, node, table, &mut relation, context),
        };
        let decoded_share = match node.op.metrics.task_rows {
            Some(decoded) if context.pass == Pass::Replay => (decoded / relation.rows().max(1.0)).min(1.0),
            // Each file that is read has a row group that cannot be skipped, and masked rows are decoded too.
            _ if chooses => {
                let least = (table.row_group_rows() * table.file_count() / table.rows.max(1.0)).min(1.0);
                let masked =
                    table.profile.as_ref().and_then(|own| Some(own.deleted_rows?.f64() / own.rows.f64().max(1.0)));
                decoded_share(&relation, self).max(least) * (1.0 + masked.unwrap_or(0.0))
            }
            _ if table.is_columnar() => node.op.decoded_share.unwrap_or_else(|| decoded_share(&relation, self)),
            _ => 1.0,
        };
        relation.detail = Detail::Scan(Scanned { file_share, static_share, decoded_share, row_bytes });
        Rc::new(relation)
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        work::read(self, node, task)
    }

    fn size_in_bytes(&self, node: &Node, tables: &Tables) -> f64 {
        let (table, row_bytes) = (tables.of(node), planned_row_bytes(&node.output));
        if let Some((_, size)) = table.and_then(|table| table.kept) {
            return size;
        }
        let Some(table) = table.filter(|table| table.bytes() > 0.0) else {
            return if ["rdd", "jdbc"].contains(&self.format.as_str()) {
                f64::INFINITY
            } else {
                node.rows() * row_bytes
            };
        };
        // `SparkScan.estimateStatistics` counts rows of the columns' default sizes.
        if self.format == "iceberg" {
            return table.rows * node.output.scanned().static_share * (row_bytes - 8.0);
        }
        let listed = table.profile.as_ref().map(|profile| schema_row_bytes(self, profile));
        let stored = table.bytes() / table.rows.max(1.0);
        let listed = listed.or(table.contents.as_deref().map(planned_row_bytes));
        listed_bytes(self, node, table) * (row_bytes / listed.unwrap_or(SCHEMA_OVER_STORED * stored)).min(1.0)
    }

    fn word(&self, node: &Node, tables: &Tables) -> Option<String> {
        let unnamed = if self.is_metadata { "table metadata" } else { &self.format };
        Some(format!("scan {}", tables.of(node).map_or(unnamed, |table| &table.name)))
    }
}

/// The size of the files that the planner knows a scan to read. `PruneFileSourcePartitions` knows only a catalog's
/// tables: of a path, the whole folder counts.
pub fn listed_bytes(scan: &Scan, node: &Node, table: &Table) -> f64 {
    let is_path = scan.table.as_ref().is_some_and(|name| !name.contains('.'))
        && !["delta", "iceberg", "hudi"].contains(&scan.format.as_str());
    let is_pruned = !is_path || table.is_one_slice() || scan.partition_filters.is_empty();
    table.bytes() * if is_pruned { node.output.scanned().static_share } else { 1.0 }
}

/// A row of the whole table, as the planner counts it.
fn schema_row_bytes(scan: &Scan, profile: &TableProfile) -> f64 {
    let measured =
        profile.columns.iter().filter(|column| !column.name.contains('.')).enumerate().map(|(place, column)| {
            declared(scan, &column.name, place)
                .filter(|own| !matches!(own, DataType::Struct(_)))
                .map_or_else(|| default_size_of_text(&column.data_type), default_size)
        });
    let unmeasured = (0..profile.unmeasured.len())
        .map(|place| profile.unmeasured_types.get(place).map_or(USUAL_DEFAULT_SIZE, |text| default_size_of_text(text)));
    8.0 + measured.chain(unmeasured).sum::<f64>()
}

/// `place` is where it probably is, which spares a wide table a search for each column.
fn declared<'a>(scan: &'a Scan, name: &str, place: usize) -> Option<&'a DataType> {
    let mut fields = scan.schema.get(place).into_iter().chain(&scan.schema);
    fields.find(|field| field.name.eq_ignore_ascii_case(name)).map(|field| &field.data_type)
}

/// The column at `place`, and its bytes in the files if a profile measured them.
fn column(scan: &Scan, node: &Node, place: usize, entity: Entity, context: &mut Context) -> (Column, Option<f64>) {
    let (attribute, table) = (&scan.output[place], context.tables.of(node));
    let profiled = || data_type(&table?.profile.as_ref()?.column(&attribute.name)?.data_type);
    let known = declared(scan, &attribute.name, place).cloned().or_else(profiled);
    let own = table.and_then(|table| table.profile.as_ref()?.column(&attribute.name));
    let is_added =
        own.is_none() && (scan.format == "iceberg" && attribute.name.starts_with('_') || scan.format == "delta");
    let is_declared = declared(scan, &attribute.name, place).is_some() && !attribute.name.starts_with('_');
    if let Some(mut added) =
        table.filter(|_| is_added && !is_declared).and_then(|table| metadata::column(&attribute.name, table, entity))
    {
        context.size(&mut added, hash(&attribute.name, []));
        return (added, Some(0.0));
    }
    let is_filtered = |filter: &Expr| filter.columns().contains(&attribute);
    let is_last = table.is_some_and(|table| table.partitions.is_some()) && scan.output.len() - place <= 1;
    let is_folder = match scan.format.as_str() {
        "iceberg" => own.is_some_and(|own| own.is_partition),
        _ => {
            declared(scan, &attribute.name, place).is_none()
                && (scan.partition_filters.iter().any(is_filtered) || is_last)
        }
    };
    let data_type = known.clone().unwrap_or(if is_folder {
        DataType::Int
    } else {
        Column::untyped(attribute.is_long, entity).data_type
    });
    let Some((table, source)) = table.zip(node.op.unchanged.or(node.op.table)) else {
        return (Column::unknown(data_type, entity), None);
    };
    let mut stored = None;
    let mut column = match made_column(table, attribute, place, entity) {
        Some(made) => match known {
            Some(known) if is_variable(&known) == (made.width() > 0.0) => Column { data_type: known, ..made },
            Some(known) => Column { size: Size::of_type(&known), data_type: known, ..made },
            None => made,
        },
        None => {
            let (mut column, bytes) = context.input_column(source, &attribute.name, data_type);
            (column.entity.id, stored) = (entity.id, bytes);
            column
        }
    };
    if is_folder {
        column.layout = Layout { runs: column.layout.runs.max(0.999), clustering: 1.0 };
        if let Some(folders) = table.partitions.filter(|_| column.population.is_assumed()) {
            column.population.value = column.population.value.min(folders);
            column.domain = column.population.value;
        }
    }
    (column, stored)
}

/// A column of what an earlier step made: by its name, or by its place where a checkpoint keeps them all.
fn made_column(table: &Table, attribute: &Attribute, place: usize, entity: Entity) -> Option<Column> {
    let contents = table.contents.as_ref()?;
    let by_place = || contents.output().nth(place).filter(|_| table.kept.is_some());
    let mut column = Column::clone(contents.named(&attribute.name).or_else(by_place)?);
    // Two reads of one table give things that vary apart.
    column.entity.id = hash("", [column.entity.id, entity.id]);
    (column.lineage.prefiltered, column.size.collected) = (None, false);
    Some(column)
}

/// What the columns read take in the files.
fn stored_row_bytes(scan: &Scan, relation: &Relation, stored: &[Option<f64>], table: &Table) -> f64 {
    let (rows, whole) = (table.row_group_rows(), table.bytes() / table.rows.max(1.0));
    let in_files = relation
        .fields
        .iter()
        .zip(relation.output().zip(stored))
        .enumerate()
        .filter(|(place, ((_, name), _))| scan.schema.is_empty() || declared(scan, name, *place).is_some());
    let (mut measured, mut guessed) = (0.0, 0.0);
    for (_, (_, (column, stored))) in in_files {
        match stored {
            Some(bytes) => measured += bytes,
            None => guessed += encoded_bytes(column, rows),
        }
    }
    let all: Option<f64> =
        table.contents.as_ref().map(|made| made.output().map(|column| encoded_bytes(column, rows)).sum());
    measured + if whole > 0.0 { all.map_or(guessed, |all| guessed * whole / all.max(1e-9)).min(whole) } else { guessed }
}

/// Leaves the rows of the folders that partition filters keep. Gives their share, and the share before dynamic pruning.
fn prune(scan: &Scan, node: &Node, table: &Table, relation: &mut Relation, context: &mut Context) -> (f64, f64) {
    let rows = relation.rows();
    let folders = conditions::apply(relation, scan.static_filters(), table.is_one_slice());
    let mut pruned = Vec::new();
    for subquery in &node.subqueries {
        let Purpose::Pruning { column } = subquery.purpose else { continue };
        let Some(own) = relation.columns.get(&column) else { continue };
        // A table keeps its folders as it grows, so a larger dimension's keys name as large a share of them.
        let has_fixed_folders = own.population.is_assumed() && table.partitions.is_some_and(|all| own.domain <= all);
        let growth = |key: &Column| key.origin().filter(|_| has_fixed_folders).map_or(1.0, |key| key.values_growth);
        let keys = subquery.plan.output.output().map(|key| key.distinct / growth(key)).fold(1.0, f64::max);
        pruned.push((column, subquery.plan.op.content, (keys / own.domain).min(1.0)));
    }
    // Without a profile, a table is what its largest scan read, and a smaller scan keeps its share of that.
    let is_described = table.profile.is_some() || table.contents.is_some();
    let static_share = if is_described { folders.share } else { 1.0 };
    let dynamic_share: f64 = pruned.iter().map(|(.., share)| share).product();
    let reads_a_folder = !table.is_input() && scan.location.as_ref().is_some_and(|path| path.contains('='));
    let is_lost = node.op.change == Some(Node::UNPRUNED);
    let kept = rows * static_share * dynamic_share;
    if is_lost {
        relation.rows = Figure::derived(kept, "every partition, since the broadcast that pruned them is gone");
    } else if !scan.partition_filters.is_empty() || !is_described || reads_a_folder {
        let informed = folders.informed && is_described && !reads_a_folder && pruned.is_empty();
        let estimate = Estimate::new(kept, informed, "the partitions that its filters keep");
        // Dev's small row groups are skipped more often than production's, so the files read are the better count.
        let in_files =
            node.op.metrics.file_bytes.filter(|_| table.counted).map(|bytes| rows * bytes / table.bytes().max(1.0));
        let counted = context.counted(node).map(|decoded| {
            in_files
                .filter(|all| decoded < SKIPPING_SHOWN_BELOW * all)
                .map_or(decoded, |all| all.min(kept.max(decoded)))
        });
        let figure = context.corrected(node, estimate, counted);
        if figure.value < rows {
            relation.rows = figure;
        }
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

/// Row groups are skipped by their least and greatest values, which helps only where values are clustered.
fn decoded_share(relation: &Relation, scan: &Scan) -> f64 {
    let is_clustered =
        |attribute: &Attribute| evaluate(&Expr::Column(attribute.clone()), relation).layout.clustering > 0.9;
    let bounds = |filter: &Expr| matches!(filter, Expr::Call(name, _) if !name.contains("null"));
    let pushed = scan
        .data_filters
        .iter()
        .filter(|filter| bounds(filter) && matches!(&filter.columns()[..], [one] if is_clustered(one)));
    let kept = conditions::apply(&mut relation.passed_on(), pushed, false);
    if kept.informed { kept.share.max(LEAST_DECODED_SHARE) } else { 1.0 }
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use super::*;
    use crate::operators::testing::*;

    use crate::ir::Subquery;
    use crate::learned::Learned;
    use crate::operators::testing::column;

    /// A table of a million rows, which an earlier step wrote in folders by `day`.
    fn read(subqueries: Vec<Subquery>) -> Node {
        let contents = table(1e6, &[("user", 1e3), ("day", 100.0)]).with_hot("user", 0.2).output;
        let tables = Tables { list: vec![Table { rows: 1e6, contents: Some(contents), ..Table::default() }] };
        let partition_filters = vec![call("dynamicpruningexpression", &[column("day")])];
        let mut scan = over(
            Operator::Scan(Scan { output: vec![name("user"), name("day")], partition_filters, ..Scan::default() }),
            &[],
        );
        (scan.op_mut().table, scan.subqueries) = (Some(0), subqueries);
        scan.estimated_in(&mut Context::new(&tables, &Learned::default(), Pass::Forecast))
    }

    #[test]
    fn it_gets_the_statistics_of_what_an_earlier_step_wrote() {
        let read = read(Vec::new());
        assert_eq!((read.rows(), read.gives("user").hot[0].1), (1e6, 0.2));
    }

    #[test]
    fn dynamic_pruning_keeps_the_folders_that_the_other_side_names() {
        let week =
            Subquery { plan: table(7.0, &[("date", 7.0)]), purpose: Purpose::Pruning { column: name("day").id } };
        assert_near(read(vec![week]).output.scanned().file_share, 0.07);
    }
}
