//! How an operator's rows lie in partitions, and how it needs its inputs' to lie.

use foreshock_types::{Attribute, Expr};

/// `outputPartitioning`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// For each key, the expressions that hold its value. Empty if rows lie anyhow.
    pub keys: Vec<Vec<Expr>>,
    /// Whether by ranges of the keys, which keep equal ones together as a hash does, but line up with no other side.
    pub is_ranged: bool,
}

/// `requiredChildDistribution`, for one input.
#[derive(Clone, Debug, PartialEq)]
pub enum Distribution {
    /// Equal keys in one partition.
    Clustered(Vec<Expr>),
    /// Hashed by just these keys, so that a join's two sides line up.
    Hashed(Vec<Expr>),
    Ordered(Vec<Expr>),
    AllTuples,
}

impl Distribution {
    /// Without keys, all rows are one group.
    pub fn by_groups(keys: &[Expr]) -> Distribution {
        if keys.is_empty() { Distribution::AllTuples } else { Distribution::Clustered(keys.to_vec()) }
    }

    /// The keys that it brings together. `None` for an order.
    pub fn keys(&self) -> Option<&[Expr]> {
        match self {
            Distribution::Clustered(keys) | Distribution::Hashed(keys) => Some(keys),
            Distribution::AllTuples => Some(&[]),
            Distribution::Ordered(_) => None,
        }
    }
}

impl Placement {
    pub fn hashed(keys: impl IntoIterator<Item = Expr>) -> Placement {
        Placement { keys: keys.into_iter().map(|key| vec![key]).collect(), is_ranged: false }
    }

    /// Takes in that `other` holds the same values as `key`.
    pub fn equate(&mut self, key: &Expr, other: Expr) {
        self.keys.iter_mut().filter(|equal| equal.contains(key)).for_each(|equal| equal.push(other.clone()));
    }

    /// `PartitioningPreservingUnaryExecNode`.
    pub fn with_aliases(mut self, list: &[Expr]) -> Placement {
        for expr in list {
            let Expr::Alias(value, name) = expr else { continue };
            self.equate(value, Expr::Column(name.clone()));
        }
        self
    }

    /// With the further `name` that each column has.
    pub fn renamed<'a>(mut self, name: impl Fn(&Attribute) -> Option<&'a Attribute>) -> Placement {
        for equal in &mut self.keys {
            let names: Vec<&Attribute> = equal.iter().filter_map(|expr| name(expr.attribute()?)).collect();
            equal.extend(names.into_iter().cloned().map(Expr::Column));
        }
        self
    }

    /// Whether it keeps equal `keys` in one partition.
    pub fn clusters(&self, keys: &[Expr]) -> bool {
        let is_key = |expr: &Expr| {
            keys.iter().any(|key| key == expr || key.attribute().is_some() && key.attribute() == expr.attribute())
        };
        !self.keys.is_empty() && self.keys.iter().all(|equal| equal.iter().any(is_key))
    }

    /// Whether it lines up with another side that is hashed by `keys`.
    pub fn is_hashed_by(&self, keys: &[Expr]) -> bool {
        !self.is_ranged && self.keys.len() == keys.len() && self.clusters(keys)
    }
}
