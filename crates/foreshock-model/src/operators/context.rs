//! What an operator's estimate can draw on, and how what dev taught corrects it.
//!
//! Production's estimates are corrected as dev's had to be, so that profiles need only explain how the two differ.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use foreshock_types::DataType;

use crate::columns::{Sources, stored_bytes};
use crate::defaults::UNCOUNTED_SPREAD;
use crate::functions::conditions;
use crate::identity::Id;
use crate::ir::{Given, Node, Tables};
use crate::learned::{Count, Learned, Shown};
use crate::prices::{Doubt, Guessed};
use crate::statistics::{Basis, Column, Figure, Guesses, Relation, Subject};

/// An input's place, and a column's name and type.
type InputColumn = (usize, String, DataType);

pub struct Context<'a> {
    pub tables: &'a Tables,
    pub learned: Cow<'a, Learned>,
    pub guesses: Guesses,
    /// Inputs' columns, each with what it takes in the files. A large plan scans the same ones many times.
    described: RefCell<HashMap<InputColumn, (Column, Option<f64>)>>,
}

/// An estimate before dev's count corrects it.
#[derive(Clone, Copy)]
pub struct Estimate {
    /// Derived if it rests on profiles, and else assumed.
    pub rows: Figure,
    /// If it is a share of some rows: those rows.
    pub among: Option<f64>,
    /// As [`Count::keys`].
    pub keys: Option<[f64; 2]>,
}

impl Estimate {
    /// `basis` is that of what it is worked out from.
    pub fn new(value: f64, basis: Basis, reason: &'static str) -> Estimate {
        Estimate { rows: Figure { value, basis: basis.max(Basis::Derived), reason }, among: None, keys: None }
    }

    pub fn among(self, rows: f64) -> Estimate {
        Estimate { among: Some(rows), ..self }
    }
}

/// The rows that `node` is given, if any. `input` is what it chooses them from.
pub fn given(node: &Node, input: &Relation) -> Option<Figure> {
    Some(match node.given.as_ref()? {
        Given::Count(rows) => Figure::measured(*rows, "the run's own count"),
        Given::Rows(rows) => Figure::derived(rows.min(input.rows()), "the rows that were given"),
        Given::Share { share, other } => {
            let kept = conditions::apply(&mut input.passed_on(), other.iter(), false);
            Figure::derived(input.rows() * share * kept.share, "the share that was given")
        }
    })
}

impl<'a> Context<'a> {
    pub fn new(tables: &'a Tables, learned: &'a Learned) -> Self {
        Context { tables, learned: Cow::Borrowed(learned), guesses: Guesses::default(), described: RefCell::default() }
    }

    /// The same, with its guesses noted and shifted by `guesses`.
    pub fn guessing(self, guesses: &Guesses) -> Self {
        Context { guesses: guesses.clone(), ..self }
    }

    /// Gives a computed column whose width is only guessed the width that dev showed for `name`.
    pub fn size(&self, column: &mut Column, name: Id) {
        self.learned.size(column, name, &self.guesses, Subject::ComputedWidths);
    }

    pub fn shown(&self, node: &Node) -> Option<Shown> {
        self.learned.shown.get(&node.op.identity).copied()
    }

    /// The rows of a leaf that reads no table.
    pub fn own_rows(&self, node: &Node) -> Option<f64> {
        match (&node.given, self.shown(node)) {
            (Some(Given::Count(rows)), _) => Some(*rows),
            (_, Some(Shown::Rows(rows))) => Some(rows),
            _ => None,
        }
    }

    /// The rows of an operator's largest input.
    pub fn input_rows(&self, node: &Node) -> f64 {
        let table_rows = || self.tables.of(node).map_or(0.0, |table| table.rows);
        node.children.iter().map(Node::rows).reduce(f64::max).unwrap_or_else(table_rows)
    }

    /// Notes that an operator's `rows` are a guess, and tells what to multiply them by. `count` is dev's.
    pub fn guess(&self, node: &Node, kind: Guessed, is_profiled: bool, rows: f64, count: Option<&Count>) -> f64 {
        let chance = if is_profiled { 0.0 } else { UNCOUNTED_SPREAD };
        let uncounted = Doubt { kind, is_profiled, chance, distance: 0.0, miss: 0.0, departure: 0.0 };
        let doubt = count.map_or(uncounted, |count| count.doubt(kind, is_profiled, rows, self.input_rows(node)));
        self.guesses.output_factor(node.op.identity, doubt)
    }

    /// A column of the input at `place`, and its bytes in the files if a profile measured them.
    pub fn input_column(&self, place: usize, name: &str, data_type: DataType) -> (Column, Option<f64>) {
        let (sources, table) =
            (Sources { tables: self.tables, learned: &self.learned, guesses: &self.guesses }, &self.tables.list[place]);
        let describe = |(_, name, data_type): &InputColumn| {
            let column = sources.column(table, name, data_type.clone());
            let stored = stored_bytes(&column, table);
            (column, stored)
        };
        self.described.borrow_mut().entry((place, name.to_owned(), data_type)).or_insert_with_key(describe).clone()
    }

    /// `estimate` beside what a run `counted`, to be learned.
    pub fn count(&self, node: &Node, estimate: Estimate, counted: f64) -> Count {
        let (Estimate { rows, among, keys }, input) = (estimate, self.input_rows(node));
        Count { estimated: rows.value, counted, among: among.unwrap_or(0.0), input, basis: rows.basis, keys }
    }

    /// An operator's rows: as given, or else its estimate, corrected and then bounded.
    pub fn rows(&self, node: &Node, estimate: Estimate) -> Figure {
        self.bounded(node, given(node, node.input()).unwrap_or_else(|| self.corrected(node, estimate)))
    }

    /// The one place where an estimate meets its bound, once dev's count has corrected it. A count is never cut: if it
    /// is above the bound, the bound was wrong.
    pub fn bounded(&self, node: &Node, rows: Figure) -> Figure {
        let (bound, is_count) = (&node.facts.bound, node.given.is_some() && rows.is_measured());
        match rows.value / bound.most {
            _ if rows.value <= bound.most || is_count || self.learned.is_unbounded(node.op.identity) => rows,
            // So slight a cut leaves the estimate what it was.
            ..=1.01 => rows.at(bound.most),
            _ if bound.is_assumed() => Figure::assumed(bound.most, bound.reason),
            _ => Figure { value: bound.most, basis: rows.basis.max(Basis::Derived), reason: bound.reason },
        }
    }

    pub fn corrected(&self, node: &Node, estimate: Estimate) -> Figure {
        let Estimate { rows: own, among, keys } = estimate;
        let (rows, count) = (own.value, self.learned.counts.get(&node.op.identity));
        let square = self.learned.squares.get(&node.op.identity).copied().unwrap_or(0.0);
        let shifted_by = |shifted: f64| match count {
            Some(count) if square > 0.0 && !count.leaves(!own.is_assumed()) => {
                let pairs = count.pairs(square, self.input_rows(node));
                Figure::assumed(pairs * shifted, "two dev runs, whose pairs grow with the square")
            }
            Some(count) if !count.leaves(!own.is_assumed()) => match among
                .filter(|among| *among > 0.0 && count.among > 0.0)
            {
                Some(among) => {
                    Figure::derived(among * count.share(rows / among, shifted), "the share that dev counted")
                }
                None => Figure::derived(rows * count.among_keys(keys).factor() * shifted, "scaled from dev's count"),
            },
            _ if own.is_assumed() => own.at((rows * shifted).min(among.unwrap_or(f64::MAX))),
            _ => own.at((rows * shifted).min(among.unwrap_or(f64::MAX).max(rows))),
        };
        let kind = if node.children.len() > 1 { Guessed::Matches } else { Guessed::Share };
        shifted_by(self.guess(node, kind, !own.is_assumed(), shifted_by(1.0).value, count))
    }
}
