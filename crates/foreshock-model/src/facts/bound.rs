//! A number that a count cannot pass, and what that rests on besides the plan.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Bound {
    /// Infinite where nothing is proved.
    pub most: f64,
    pub reason: &'static str,
    /// Empty if the plan and exact counts prove it.
    pub rests_on: Vec<Rc<Premise>>,
}

/// What is taken to hold of a table's columns without proof: that they are a key, or how many values they have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Premise {
    pub table: String,
    /// In lower case.
    pub columns: Vec<String>,
    pub seen: Seen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seen {
    /// In a profile of this very table, whose sketches miss a few repeats.
    Sketch,
    /// In dev's profile, or in a profile of the table at another size.
    Dev,
    /// Nowhere: the job uses the columns as a key.
    Use,
}

impl Default for Bound {
    fn default() -> Self {
        Bound::of(f64::INFINITY, "")
    }
}

impl Bound {
    pub fn of(most: f64, reason: &'static str) -> Bound {
        Bound { most, reason, rests_on: Vec::new() }
    }

    pub fn because(self, reason: &'static str) -> Bound {
        Bound { reason, ..self }
    }

    pub fn times(self, other: &Bound) -> Bound {
        let most = if self.most == 0.0 || other.most == 0.0 { 0.0 } else { self.most * other.most };
        Bound { most, ..self.resting_on(&other.rests_on) }
    }

    pub fn plus(self, other: &Bound) -> Bound {
        Bound { most: self.most + other.most, ..self.resting_on(&other.rests_on) }
    }

    /// The tighter of the two, and of equal ones the surer.
    pub fn min(self, other: Bound) -> Bound {
        if (other.most, other.rests_on.len()) < (self.most, self.rests_on.len()) { other } else { self }
    }

    pub(super) fn resting_on<'a>(mut self, premises: impl IntoIterator<Item = &'a Rc<Premise>>) -> Bound {
        for premise in premises {
            if !self.rests_on.contains(premise) {
                self.rests_on.push(premise.clone());
            }
        }
        self
    }

    /// Whether it rests on a key that nothing showed of the table at this size.
    pub fn is_assumed(&self) -> bool {
        self.rests_on.iter().any(|premise| premise.seen != Seen::Sketch)
    }
}

/// Its reason, and what that rests on.
impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let premises = Vec::from_iter(self.rests_on.iter().map(|premise| premise.to_string()));
        match premises.is_empty() {
            true => f.write_str(self.reason),
            false => write!(f, "{}; this rests on {}", self.reason, premises.join(", and on ")),
        }
    }
}

impl Premise {
    pub fn is_about(&self, other: &Premise) -> bool {
        (&self.table, &self.columns) == (&other.table, &other.columns)
    }
}

impl fmt::Display for Premise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seen = match self.seen {
            Seen::Sketch => "as its profile's sketch shows it",
            Seen::Dev => "being unique, as it was in a profile of other rows",
            Seen::Use => "being unique, which no profile shows",
        };
        write!(f, "{}.{} {seen}", self.table, self.columns.join(", "))
    }
}
