//! Estimates each distinct part of a plan once. Spark inlines a common table expression wherever it is named, and the
//! planner estimates a plan again after each batch of rules, though most of it is as it was.

use std::collections::HashMap;
use std::rc::Rc;

use foreshock_types::Operator;

use crate::identity::{Id, hash};
use crate::ir::Node;
use crate::operators::{Context, prove, settle};

/// What has been estimated in one context.
#[derive(Default)]
pub struct Estimates {
    nodes: Vec<Node>,
    /// Places among those, by an operator's identity and the places of all that it reads.
    places: HashMap<Id, Vec<usize>>,
}

impl Estimates {
    /// The plan, with what each of its operators gives.
    pub fn of(&mut self, plan: &Node, context: &Context) -> Node {
        // The places of the parts whose reader is still to come.
        let mut unread: Vec<Id> = Vec::new();
        plan.rebuilt(&mut |node| {
            let read = node.children.len() + node.subqueries.len() + usize::from(node.op.search.is_some());
            let key = hash("", unread.drain(unread.len() - read..).chain([node.op.identity]));
            let alike = self.places.entry(key).or_default();
            if let Some(&place) = alike.iter().find(|place| gives_the_same(&self.nodes[**place], &node)) {
                let Node { output, facts, size_in_bytes, .. } = &self.nodes[place];
                unread.push(place as Id);
                return Node { output: output.clone(), facts: facts.clone(), size_in_bytes: *size_in_bytes, ..node };
            }
            let node = settle(prove(node), context, |node| Some(node.rows()));
            alike.push(self.nodes.len());
            unread.push(self.nodes.len() as Id);
            self.nodes.push(node.clone());
            node
        })
    }
}

/// Of two operators with one identity and the same inputs. Their columns' ids, or what a rule did to them, may differ.
fn gives_the_same(a: &Node, b: &Node) -> bool {
    let marks = |Node { op, .. }: &Node| {
        (op.table, op.unchanged, op.is_thinned, op.decoded_share, op.merges, op.is_filled, op.change, op.altered)
    };
    let is_same_operator = || match (a.operator(), b.operator()) {
        // How many partitions it makes changes no row.
        (Operator::Exchange(a), Operator::Exchange(b)) => (&a.partitioning, a.origin) == (&b.partitioning, b.origin),
        (a, b) => a == b,
    };
    a.given.is_none()
        && b.given.is_none()
        && a.subqueries.iter().zip(&b.subqueries).all(|(a, b)| a.purpose == b.purpose)
        && (Rc::ptr_eq(&a.op, &b.op) || marks(a) == marks(b) && is_same_operator())
}
