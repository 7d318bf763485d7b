//! What dev's counts teach about the data, beyond what profiles say.

mod count;
mod groups;
mod lesson;
mod links;
mod misses;

use std::collections::{BTreeMap, HashMap};

pub use self::count::Count;
pub use self::groups::Groups;
pub use self::lesson::{Joined, Lesson, Shown};
pub use self::links::{Link, parents};
pub use self::misses::{Check, Miss};
use crate::defaults::{LEAST_GROWTH_SHOWN, LEAST_REPEATS, WIDTH_SPREAD};
use crate::facts::Premise;
use crate::identity::Id;
use crate::statistics::{Column, ColumnName, Figure, Guesses, Size, Subject};

#[derive(Clone, Debug, Default)]
pub struct Learned {
    /// By operator identity.
    pub counts: HashMap<Id, Count>,
    pub groups: HashMap<Id, Groups>,
    /// For a join whose pairs outgrow its input: what each row of that adds to the pairs of every row.
    pub squares: HashMap<Id, f64>,
    pub shown: HashMap<Id, Shown>,
    /// By [`Size::name`].
    pub widths: HashMap<Id, Width>,
    pub values: BTreeMap<ColumnName, Values>,
    pub links: Vec<Link>,
    /// For each key that joins tie to another: the column that holds each of its values once.
    pub parents: BTreeMap<ColumnName, ColumnName>,
    /// The shares of hot keys that uneven tasks gave away.
    pub hot_shares: BTreeMap<ColumnName, Vec<f64>>,
    /// In the order of the run.
    pub misses: Vec<Miss>,
}

/// How a guessed width is to be corrected.
#[derive(Clone, Copy, Debug)]
pub struct Width {
    pub factor: f64,
    pub added: f64,
    /// How many guessed columns shared the evidence. Fewer tell more.
    pub shared_by: usize,
    pub reason: &'static str,
}

/// How many values a column drew on in dev.
#[derive(Clone, Copy, Debug)]
pub struct Values {
    pub population: f64,
    pub table_rows: f64,
    /// The rows that repeated a value. Only they show the population.
    pub repeats: f64,
    pub shared_by: usize,
    /// How it grows with the table, where runs of two sizes show it.
    pub exponent: Option<f64>,
}

impl Learned {
    /// `at` is the identity of the operator that taught it.
    pub fn take(&mut self, at: Id, lesson: Lesson) {
        if let Some((forecast, groups)) = lesson.groups.and_then(|groups| Some((groups.nearest?, groups))) {
            self.note_miss(Miss { at, check: Check::FitAtItsLimit, forecast, actual: groups.count.counted });
        }
        self.counts.extend(lesson.count.map(|count| (at, count)));
        self.groups.extend(lesson.groups.map(|groups| (at, groups)));
        self.shown.extend(lesson.shown.map(|shown| (at, shown)));
    }

    /// A plan may hold one operator many times.
    pub fn note_miss(&mut self, miss: Miss) {
        if !self.misses.iter().any(|known| known.at == miss.at && known.check == miss.check) {
            self.misses.push(miss);
        }
    }

    /// Whether a count broke a bound that rested on these columns.
    pub fn refutes(&self, premise: &Premise) -> bool {
        let is_broken = |miss: &Miss| matches!(&miss.check, Check::BoundBroken(premises) if premises.iter().any(|own| own.is_about(premise)));
        self.misses.iter().any(is_broken)
    }

    /// Whether an operator's count broke what its plan proves, and so is no count of its rows.
    pub fn is_unbounded(&self, operator: Id) -> bool {
        self.misses.iter().any(|miss| miss.at == operator && miss.check == Check::BoundBroken(Vec::new()))
    }

    pub fn note_width(&mut self, name: Id, width: Width) {
        if self.widths.get(&name).is_none_or(|known| width.shared_by < known.shared_by) {
            self.widths.insert(name, width);
        }
    }

    pub fn note_values(&mut self, column: &Column, population: f64, repeats: f64, shared_by: usize) {
        let Some(origin) = column.origin().filter(|_| column.lineage.unchanged) else { return };
        // A filter may have hidden values, so of like evidence the most values are believed.
        let is_better = |known: &Values| {
            shared_by < known.shared_by || shared_by == known.shared_by && population > known.population
        };
        if self.values.get(&origin.name()).is_none_or(is_better) {
            let values = Values { population, table_rows: origin.table_rows, repeats, shared_by, exponent: None };
            self.values.insert(origin.name(), values);
        }
    }

    /// Gives a column whose width is only guessed the width that dev showed for `name`.
    pub fn size(&self, column: &mut Column, name: Id, guesses: &Guesses, subject: Subject) {
        let guess = column.size.width;
        if !guess.is_assumed() {
            return;
        }
        let width = match self.widths.get(&name) {
            Some(width) => {
                let bytes = guess.value * width.factor + width.added;
                Figure::measured(if guess.value > 0.0 { bytes.max(8.0) } else { bytes }, width.reason)
            }
            None if guess.value == 0.0 => guess,
            None => guess.at(guess.value * guesses.factor(subject, WIDTH_SPREAD)),
        };
        if guess.value == 0.0 && width.value > 0.0 {
            column.data_type = foreshock_types::DataType::Binary;
        }
        column.size = Size { name: Some(name), ..column.size.resized(width) };
    }

    /// The same, under the identities that another run of the pipeline gives its operators.
    pub fn renamed(&self, identities: &HashMap<Id, Id>) -> Learned {
        fn rename<T: Copy>(known: &HashMap<Id, T>, identities: &HashMap<Id, Id>) -> HashMap<Id, T> {
            known.iter().filter_map(|(id, known)| Some((*identities.get(id)?, *known))).collect()
        }
        Learned {
            counts: rename(&self.counts, identities),
            groups: rename(&self.groups, identities),
            shown: rename(&self.shown, identities),
            misses: self
                .misses
                .iter()
                .filter_map(|miss| Some(Miss { at: *identities.get(&miss.at)?, ..miss.clone() }))
                .collect(),
            ..self.clone()
        }
    }

    /// Measures how columns' values and joins' pairs multiply, against a run of another size.
    pub fn compare_with(&mut self, other: &Learned) {
        for (id, count) in &self.counts {
            if let Some(square) = other.counts.get(id).and_then(|smaller| count.square(smaller)) {
                self.squares.entry(*id).or_insert(square);
            }
        }
        for (name, values) in &mut self.values {
            let Some(others) = other.values.get(name) else { continue };
            let growth = (values.table_rows / others.table_rows).ln();
            if values.exponent.is_none()
                && growth.abs() > LEAST_GROWTH_SHOWN
                && values.repeats.min(others.repeats) >= LEAST_REPEATS
            {
                let exponent = (values.population / others.population).ln() / growth;
                values.exponent = Some(if exponent < 0.1 { 0.0 } else { exponent.min(1.0) });
            }
        }
    }
}
