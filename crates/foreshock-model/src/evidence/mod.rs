//! Learns from a run. Its plans are estimated with each operator given the rows that it really had, so that every
//! estimate is held against its count apart from the misses below it. Estimates themselves see only what is learned.

use std::borrow::Cow;
use std::rc::Rc;

use crate::ir::{Application, Given, Node, Tables};
use crate::learned::{Learned, Miss, parents};
use crate::operators::{Context, prove, rule, settle};
use crate::stages::keep_contents;

/// Follows each step's plan in turn, so that what one makes reaches the next. Gives the tables with their contents.
fn follow_steps(application: &Application, mut follow: impl FnMut(&Node, &Tables) -> Node) -> Tables {
    let mut tables = application.tables.clone();
    for query in application.queries() {
        let plan = follow(&query.planned, &tables);
        query.makes.into_iter().for_each(|place| keep_contents(&mut tables, place, &plan));
    }
    tables
}

/// Adds to `found` what the run shows of its columns: keys, widths and numbers of values. None of it takes effect yet,
/// so the order of the steps does not matter. Gives the tables with their contents.
pub fn discover(application: &Application, found: &mut Learned) -> Tables {
    let nothing = Learned::default();
    follow_steps(application, |plan, tables| {
        let context = Context::new(tables, &nothing);
        plan.rebuilt(&mut |node| {
            let node = as_counted(prove(node), &context);
            rule(&node).discover(&node, &context, found);
            node
        })
    })
}

/// What one run alone shows of its columns.
pub fn columns(application: &Application) -> Learned {
    let mut found = Learned::default();
    discover(application, &mut found);
    Learned { parents: parents(&found.links, &application.tables), ..found }
}

/// Adds to what is `known` of the columns how each operator's estimate still misses. Gives the tables too.
pub fn learn(application: &Application, mut known: Learned) -> (Learned, Tables) {
    let nothing = Learned::default();
    let tables = follow_steps(application, |plan, tables| {
        let mut context = Context::new(tables, &nothing);
        context.learned = Cow::Owned(std::mem::take(&mut known));
        let plan = plan.rebuilt(&mut |node| learn_from(node, &mut context));
        known = context.learned.into_owned();
        plan
    });
    (known, tables)
}

/// `node`'s inputs are followed.
fn learn_from(node: Node, context: &mut Context) -> Node {
    let (at, node) = (node.op.identity, prove(node));
    let lesson = rule(&node).learn(&node, context);
    context.learned.to_mut().take(at, lesson);
    let node = as_counted(node, context);
    let miss = Miss::of_bound(at, &node.facts.bound, node.rows()).filter(|_| is_counted(&node) && node.has_own_facts());
    miss.into_iter().for_each(|miss| context.learned.to_mut().note_miss(miss));
    node
}

/// `plan` with the rows that its run had, limits and skipped row groups included.
pub fn replay(plan: &Node, tables: &Tables, learned: &Learned) -> Node {
    let context = Context::new(tables, learned);
    plan.rebuilt(&mut |node| as_counted(prove(node), &context))
}

/// Whether its rows are its own count. A partial operator counts what its tasks gave, which no estimate is of.
fn is_counted(node: &Node) -> bool {
    node.op.metrics.rows.is_some() && node.output.rows.is_measured()
}

fn as_counted(mut node: Node, context: &Context) -> Node {
    let counted = rule(&node).counted(&node, context);
    node.given = counted.map(Given::Count);
    // Counts are held only against bounds that follow from counts.
    let mut node = settle(node, context, |node| match node.op.metrics.rows {
        Some(counted) if node.children.is_empty() => Some(counted.max(node.rows())),
        _ => is_counted(node).then(|| node.rows()),
    });
    if let (Some(decoded), Some(output)) = (node.op.metrics.task_rows, Rc::get_mut(&mut node.output)) {
        output.decode(decoded);
    }
    node
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;
    use foreshock_types::plan::JoinKind;

    use super::*;
    use crate::learned::Check;
    use crate::operators::testing::*;

    /// What is learned from `counted` rows, and the estimate afterwards.
    fn after(operator: Operator, inputs: &[Node], counted: f64) -> (Learned, f64) {
        let (tables, nothing, node) = (Tables::default(), Learned::default(), over(operator, inputs).counting(counted));
        let mut context = Context::new(&tables, &nothing);
        assert_eq!(learn_from(node.clone(), &mut context).rows(), counted);
        let rows = node.estimated_in(&context).rows();
        (context.learned.into_owned(), rows)
    }

    #[test]
    fn a_count_above_a_proved_bound_is_noted_and_lifts_it() {
        let sides = [table(1e6, &[("buyer", 1e3)]), table(1e3, &[("customer", 1e3)])];
        let (learned, rows) = after(on(JoinKind::Inner, "buyer", "customer"), &sides, 2e6);
        let [miss] = &learned.misses[..] else { panic!("{:?}", learned.misses) };
        assert_eq!((&miss.check, miss.forecast, miss.actual), (&Check::BoundBroken(Vec::new()), 1e6, 2e6));
        assert_near(rows, 2e6);
    }

    #[test]
    fn a_fit_that_cannot_reach_the_count_is_noted_and_not_used() {
        // Nine rows in ten have one value, so the others cannot make so many groups.
        let input = [table(1e4, &[("user", 1e9)]).with_hot("user", 0.9)];
        let (learned, rows) = after(grouping_by(&["user"]), &input, 9e3);
        assert_eq!(Vec::from_iter(learned.misses.iter().map(|miss| &miss.check)), [&Check::FitAtItsLimit]);
        assert_eq!(rows, estimate(grouping_by(&["user"]), &input).rows());
    }

    #[test]
    fn an_estimate_does_not_see_its_operators_count() {
        let udf = over(Operator::Filter(call("my_udf", &[column("user")])), &[table(9e3, &[("user", 1e3)])]);
        let rows = |node: Node| node.estimated_in(&Context::new(&Tables::default(), &Learned::default())).rows();
        assert_eq!(rows(udf.clone().counting(7.0)), rows(udf.clone()));
        assert_eq!(rows(Node { given: Some(Given::Share { share: 0.01, other: [].into() }), ..udf.clone() }), 90.0);
        assert_eq!(rows(Node { given: Some(Given::Rows(1e6)), ..udf }), 9e3);
    }
}
