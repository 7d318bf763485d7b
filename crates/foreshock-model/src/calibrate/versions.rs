//! Tells two versions of a job's code from two runs of one.

use std::collections::BTreeSet;

use foreshock_types::{Expr, Operator};

use super::Recording;

impl Recording {
    /// Its joins, aggregates and their like, in words that no volume, setting or constant changes.
    fn outline(&self) -> BTreeSet<String> {
        let by = |what: &str, keys: Vec<&Expr>| {
            let names: BTreeSet<&str> = keys.into_iter().flat_map(Expr::columns).map(|column| &*column.name).collect();
            // Spark's own names for computed keys differ between its releases.
            let names = Vec::from_iter(names.into_iter().filter(|name| !name.starts_with('_')));
            (!names.is_empty()).then(|| format!("{what} by {}", names.join(", ")))
        };
        let described = self.program.operators().into_iter().filter_map(|node| match node.operator() {
            Operator::Join(join) => by("a join", join.left_keys.iter().chain(&join.right_keys).collect()),
            Operator::Aggregate(aggregate) => by("an aggregate", aggregate.keys.iter().collect()),
            Operator::Window { partition, moving_frames, .. } => {
                let over = moving_frames.first().map(|frame| format!(" over {frame}")).unwrap_or_default();
                by(&format!("a window{over}"), partition.iter().collect())
            }
            Operator::Generate { .. } => Some("an explode".to_owned()),
            Operator::Python { .. } => Some("a Python UDF".to_owned()),
            _ => None,
        });
        described.collect()
    }

    /// How its code differs from that of `other`, which the words name. A failed run may lack anything.
    pub fn code_against(&self, other: &Recording, names: [&str; 2]) -> Option<String> {
        let own = |(run, other, name): (&Recording, &Recording, &str)| {
            let only = Vec::from_iter(run.outline().difference(&other.outline()).take(3).cloned());
            (!only.is_empty() && other.summary.failure.is_none())
                .then(|| format!("only {name} has {}", only.join(" and ")))
        };
        let parts = Vec::from_iter([(self, other, names[0]), (other, self, names[1])].into_iter().filter_map(own));
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}
