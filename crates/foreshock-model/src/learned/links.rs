//! Recognises keys from the joins that use them, whatever their names.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::Tables;
use crate::statistics::ColumnName;

/// Two columns that a join equates.
#[derive(Clone, Debug)]
pub struct Link {
    pub columns: [ColumnName; 2],
    /// Whether they are the join's whole key. A part of a key need not be unique anywhere.
    pub is_whole: bool,
    /// For each: whether the other side's rows found one match each in it.
    pub looked_up: [bool; 2],
}

/// For each column that `links` tie to others: the one among them that holds each value once. A profile shows which
/// that is. Without one it is the one that a join looked up, or else the smallest table's that has no partitions.
/// A table of which dev read no row has no size to go by.
pub fn parents(links: &[Link], tables: &Tables) -> BTreeMap<ColumnName, ColumnName> {
    let mut classes: Vec<BTreeSet<&ColumnName>> = Vec::new();
    for link in links.iter().map(|link| &link.columns) {
        let (joined, mut apart): (Vec<_>, Vec<_>) =
            classes.into_iter().partition(|class| link.iter().any(|name| class.contains(name)));
        apart.push(joined.into_iter().flatten().chain(link).collect());
        classes = apart;
    }
    let is_looked_up = |name: &ColumnName| {
        links.iter().flat_map(|link| link.columns.iter().zip(link.looked_up)).any(|own| own == (name, true))
    };
    let rank = |name: &ColumnName| {
        let table = tables.named(&name.0)?;
        let is_unique = table.profile.as_ref().and_then(|profile| profile.uniqueness(profile.column(&name.1)?));
        let is_whole_key = || links.iter().any(|link| link.is_whole && link.columns.contains(name));
        is_unique.unwrap_or_else(is_whole_key).then_some((
            is_unique.is_none(),
            is_unique.is_none() && !is_looked_up(name),
            table.used_rows() < 1.0,
            table.partitions.is_some(),
            table.used_rows() as u64,
        ))
    };
    let mut parents = BTreeMap::new();
    for class in classes {
        let Some((_, parent)) = class.iter().filter_map(|name| Some((rank(name)?, *name))).min() else { continue };
        if class.iter().any(|name| name.0 != parent.0) {
            parents.extend(class.iter().map(|name| ((*name).clone(), parent.clone())));
        }
    }
    parents
}
