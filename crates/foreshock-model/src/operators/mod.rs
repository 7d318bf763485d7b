//! One file an operator, with all that is particular to it: its facts and rows, what a run teaches of it, its
//! size and partitions as the planner sees them, what a task does to run it, its hazards and its names.
//! To add one, write its file and add it to [`rule`].

mod aggregate;
#[cfg(test)]
mod bounds;
mod cached_scan;
mod coalesce;
mod context;
mod effect;
mod exchange;
mod expand;
mod exposure;
mod filter;
mod generate;
mod group_limit;
mod join;
mod limit;
mod merge_rows;
mod opaque;
mod partitioning;
mod project;
mod python;
mod scan;
mod sort;
#[cfg(test)]
pub(crate) mod testing;
mod union;
mod window;
mod write;

use std::rc::Rc;

use foreshock_spark::execution::layout::default_size;
use foreshock_types::{Expr, Operator};

pub use self::cached_scan::cached_row_bytes;
pub use self::context::Context;
pub use self::effect::Effect;
pub use self::exposure::Exposure;
pub use self::filter::bloom_filter_bytes;
pub use self::partitioning::{Distribution, Placement};
pub use self::python::udf_names;
pub use self::scan::{Search, is_small, listed_bytes, source_profile, target_file_bytes};
pub use self::window::{FRAME_ROW, UPDATES_A_FRAME_ROW, frame_rows};
pub use self::write::folders_of;
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::ir::{Node, Tables};
use crate::learned::{Learned, Lesson};
use crate::statistics::Relation;

pub trait Rule<'a> {
    /// What is proved of its rows, or `None` if it gives its input's as they are. Its children are estimated.
    fn facts(&self, node: &Node) -> Option<Facts>;

    /// What it gives. Its children and subqueries are estimated, and its facts are known.
    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation>;

    /// The rows that it is given when its run is followed.
    fn counted(&self, node: &Node, _context: &Context) -> Option<f64> {
        node.op.metrics.rows
    }

    /// Adds to `found` what its run shows of the tables' columns. It is followed itself.
    fn discover(&self, _node: &Node, _context: &Context, _found: &mut Learned) {}

    /// Holds its estimate against its run. Its inputs are followed.
    fn learn(&self, _node: &Node, _context: &Context) -> Lesson {
        Lesson::default()
    }

    /// Adds its work and memory to a task, after its inputs', and gives that task's rows.
    fn run(&self, node: &Node, task: &mut Task) -> Flow;

    /// The planner's own estimate (`SizeInBytesOnlyStatsPlanVisitor`), infinite where it has none. Filters never
    /// shrink it.
    fn size_in_bytes(&self, node: &Node, _tables: &Tables) -> f64 {
        narrowed_size(node)
    }

    /// How its rows lie in partitions.
    fn placement(&self, node: &Node) -> Placement {
        if let [input] = &node.children[..] { placement(input) } else { Placement::default() }
    }

    /// How each of its inputs' rows must lie. Empty if any way will do.
    fn needs(&self, _node: &Node) -> Vec<Distribution> {
        Vec::new()
    }

    /// Whether `PropagateEmptyRelationBase` takes it to be empty when this input is.
    fn is_empty_without(&self, _input: usize) -> bool {
        false
    }

    fn exposures(&self, _node: &Node) -> Vec<Exposure<'a>> {
        Vec::new()
    }

    /// The keys by which its stage's rows are spread over tasks, if they are its own.
    fn spreading_keys(&self, _node: &Node) -> Option<&'a [Expr]> {
        None
    }

    /// How a list of operators names it.
    fn label(&self, node: &Node, _tables: &Tables) -> String {
        node.op.name.clone()
    }

    /// How a stage's label names it.
    fn word(&self, _node: &Node, _tables: &Tables) -> Option<String> {
        None
    }
}

pub fn rule(node: &Node) -> Box<dyn Rule<'_> + '_> {
    match node.operator() {
        Operator::Scan(scan) => Box::new(scan),
        _ if node.children.is_empty() => Box::new(opaque::Opaque),
        Operator::Aggregate(aggregate) => Box::new(aggregate),
        Operator::Broadcast => Box::new(exchange::Broadcast),
        Operator::CachedScan(output) => Box::new(cached_scan::CachedScan(output)),
        Operator::Coalesce(_) => Box::new(coalesce::Coalesce),
        Operator::Exchange(exchange) => Box::new(exchange),
        Operator::Expand { projections, output } => Box::new(expand::Expand { projections, output }),
        Operator::Filter(condition) => Box::new(filter::Filter(condition)),
        Operator::Generate { generator, kept, output } => Box::new(generate::Generate { generator, kept, output }),
        Operator::GroupLimit { partition, limit, partial, .. } => {
            Box::new(group_limit::GroupLimit { partition, limit: *limit as f64, partial: *partial })
        }
        Operator::Join(join) => Box::new(join),
        Operator::Limit { rows, kind } => Box::new(limit::Limit { rows: *rows as f64, kind }),
        Operator::MergeRows(output) => Box::new(merge_rows::MergeRows(output)),
        Operator::Project(list) if merge_rows::has_clauses(list) => Box::new(merge_rows::Clauses(list)),
        Operator::Project(list) => Box::new(project::Project(list)),
        Operator::Python { kind, functions, keys, output } => {
            Box::new(python::Python { kind: *kind, functions, keys, output })
        }
        Operator::Reused(output) => Box::new(project::Renaming(output)),
        Operator::Sample(fraction) => Box::new(limit::Sample(*fraction)),
        Operator::Sort { keys, global } => Box::new(sort::Sort { keys, global: *global }),
        Operator::Union => Box::new(union::Union),
        Operator::Window { functions, partition, order, moving_frames } => {
            Box::new(window::Window { functions, partition, order, moving_frames })
        }
        Operator::Write(write) => Box::new(write),
        Operator::JvmCode | Operator::Unknown | Operator::Wrapper | Operator::Subquery | Operator::Command => {
            Box::new(opaque::Opaque)
        }
    }
}

/// An operator whose inputs are estimated, with its facts.
pub fn prove(node: Node) -> Node {
    let facts = rule(&node).facts(&node).map_or_else(|| node.children[0].facts.clone(), Rc::new);
    Node { facts, ..node }
}

/// An operator whose facts are proved, with what it gives. `bounding` tells the rows by which it bounds those above.
pub fn settle(mut node: Node, context: &Context, bounding: impl Fn(&Node) -> Option<f64>) -> Node {
    let has_own_facts = node.has_own_facts();
    let mut output = rule(&node).estimate(&node, context);
    if let Some(own) = Rc::get_mut(&mut output) {
        own.rows = if has_own_facts { context.bounded(&node, own.rows) } else { own.rows };
        own.normalize();
    }
    node.output = output;
    if let Operator::Scan(scan) = node.operator() {
        node.facts = Rc::new(scan::of_table(scan, &node, context));
    }
    if has_own_facts {
        let rows = bounding(&node);
        let facts = Rc::make_mut(&mut node.facts);
        rows.into_iter().for_each(|rows| facts.give(rows));
        // Above a join, nothing would tell which side's row fixes a column that is not named yet.
        node.output.fields.iter().for_each(|(id, _)| _ = facts.column(*id));
    }
    let size_in_bytes = rule(&node).size_in_bytes(&node, context.tables);
    Node { size_in_bytes, ..node }
}

pub fn placement(node: &Node) -> Placement {
    rule(node).placement(node)
}

pub fn label(node: &Node, tables: &Tables) -> String {
    foreshock_types::run::first_line(&rule(node).label(node, tables))
}

/// Its name, and the first few of its `keys`.
fn label_by(node: &Node, keys: &[Expr]) -> String {
    match keys {
        [] => node.op.name.clone(),
        _ => format!("{} by {}", node.op.name, Vec::from_iter(keys.iter().take(4).map(Expr::to_string)).join(", ")),
    }
}

/// Follows a task's rows up to and through `node`.
pub fn run(node: &Node, task: &mut Task) -> Flow {
    let above = std::mem::take(&mut task.spent);
    let flow = rule(node).run(node, task);
    let seconds = std::mem::replace(&mut task.spent, above);
    let bytes = task.totals.peak_bytes - std::mem::replace(&mut task.spent_bytes, task.totals.peak_bytes);
    task.totals.operators.push(crate::execution::Spent { operator: node.op.identity, seconds, bytes });
    flow
}

/// A task's rows into `node`, and those that come out if it keeps its usual share of them.
fn through(node: &Node, task: &mut Task) -> (Flow, Flow) {
    let (flow, rows) = (run(&node.children[0], task), node.input().rows());
    (flow, flow.times(if rows > 0.0 { node.rows() / rows } else { 1.0 }))
}

/// `EstimationUtils.getSizePerRow`.
pub fn planned_row_bytes(relation: &Relation) -> f64 {
    8.0 + relation.output().map(|column| default_size(&column.data_type)).sum::<f64>()
}

fn narrowed_size(node: &Node) -> f64 {
    match &node.children[..] {
        [child] => child.size_in_bytes * planned_row_bytes(&node.output) / planned_row_bytes(&child.output),
        _ => f64::INFINITY,
    }
}
