//! Says what a stage does, and where it is.

use crate::functions::evaluate;
use crate::ir::{Node, Tables};
use crate::operators::rule;
use crate::statistics::Relation;
use foreshock_types::{Expr, Place};

/// `nodes` are its operators, inputs first.
pub fn label(nodes: &[&Node], tables: &Tables) -> String {
    let mut words: Vec<String> = Vec::new();
    for word in nodes.iter().filter_map(|node| rule(node).word(node, tables)) {
        if !words.contains(&word) {
            words.push(word);
        }
    }
    if words.is_empty() { "read shuffle".to_owned() } else { words.join(", ") }
}

/// The operator whose keys spread a stage's rows, with those keys.
pub fn keyed<'a>(nodes: &[&'a Node]) -> Option<(&'a Node, &'a [Expr])> {
    nodes.iter().find_map(|node| Some((*node, rule(node).spreading_keys(node)?)))
}

/// `place`, narrowed to an operator and the columns that it works on, by their names in their table.
pub fn at(place: &Place, operator: &str, keys: &[Expr], input: &Relation) -> Place {
    let origins: Vec<_> = keys.iter().take(5).map(|key| (key, evaluate(key, input).lineage.origin.clone())).collect();
    let mut tables = origins.iter().map(|(_, origin)| origin.as_ref().map(|origin| &origin.table));
    let table = tables.next().flatten().filter(|first| tables.all(|other| other == Some(first))).cloned();
    let names: Vec<String> = origins
        .iter()
        .map(|(key, origin)| origin.as_ref().map_or(key.to_string(), |origin| origin.column.clone()))
        .collect();
    Place {
        operator: Some(operator.to_owned()),
        table,
        column: (!names.is_empty()).then(|| names.join(", ")),
        ..place.clone()
    }
}
