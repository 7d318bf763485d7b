//! What an operator's estimate can draw on, and how dev's counts correct it.
//!
//! Dev's plan is estimated first, and each estimate is held against what dev counted. Production's estimates are then
//! corrected in the same way, so that profiles need only explain how the two differ.

use std::borrow::Cow;
use std::collections::HashMap;

use foreshock_types::DataType;

use crate::columns::{Sources, stored_bytes};
use crate::defaults::UNCOUNTED_SPREAD;
use crate::identity::Id;
use crate::ir::{Node, Tables};
use crate::learned::{Count, Learned, Miss};
use crate::prices::{Doubt, Guessed};
use crate::statistics::{Basis, Column, Figure, Guesses, Subject};

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Follows a run's own counts, and notes what they show of its columns: keys, widths and numbers of values.
    Discover,
    /// Follows them again, and notes how the estimates still miss them.
    Learn,
    /// Follows them, limits and skipped row groups included.
    Replay,
    Forecast,
}

pub struct Context<'a> {
    pub tables: &'a Tables,
    pub learned: Cow<'a, Learned>,
    /// What [`Pass::Discover`] finds. It takes effect only in the next pass.
    pub found: Learned,
    pub pass: Pass,
    pub guesses: Guesses,
    /// Inputs' columns, each with what it takes in the files. A large plan scans the same ones many times.
    described: HashMap<(usize, String, DataType), (Column, Option<f64>)>,
}

/// An estimate before dev's count corrects it.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub rows: f64,
    /// If it is a share of some rows: those rows.
    pub among: Option<f64>,
    /// Whether it rests on profiles.
    pub informed: bool,
    pub reason: &'static str,
    /// As [`Count::keys`].
    pub keys: Option<[f64; 2]>,
}

impl Estimate {
    pub fn new(rows: f64, informed: bool, reason: &'static str) -> Estimate {
        Estimate { rows, among: None, informed, reason, keys: None }
    }

    pub fn among(self, rows: f64) -> Estimate {
        Estimate { among: Some(rows), ..self }
    }
}

impl<'a> Context<'a> {
    pub fn new(tables: &'a Tables, learned: &'a Learned, pass: Pass) -> Self {
        Context {
            tables,
            learned: Cow::Borrowed(learned),
            found: Learned::default(),
            pass,
            guesses: Guesses::default(),
            described: HashMap::new(),
        }
    }

    /// The same, with its guesses noted and shifted by `guesses`.
    pub fn guessing(self, guesses: &Guesses) -> Self {
        Context { guesses: guesses.clone(), ..self }
    }

    /// Gives a computed column whose width is only guessed the width that dev showed for `name`.
    pub fn size(&self, column: &mut Column, name: Id) {
        self.learned.size(column, name, &self.guesses, Subject::ComputedWidths);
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
    pub fn input_column(&mut self, place: usize, name: &str, data_type: DataType) -> (Column, Option<f64>) {
        let (sources, table) =
            (Sources { tables: self.tables, learned: &self.learned, guesses: &self.guesses }, &self.tables.list[place]);
        let describe = |(_, name, data_type): &(usize, String, DataType)| {
            let column = sources.column(table, name, data_type.clone());
            let stored = stored_bytes(&column, table);
            (column, stored)
        };
        self.described.entry((place, name.to_owned(), data_type)).or_insert_with_key(describe).clone()
    }

    /// What the run in hand counted of an operator.
    pub fn counted(&self, node: &Node) -> Option<f64> {
        node.op.metrics.rows.filter(|_| self.pass != Pass::Forecast)
    }

    pub fn rows(&mut self, node: &Node, estimate: Estimate) -> Figure {
        let rows = self.corrected(node, estimate, self.counted(node));
        self.bounded(node, rows)
    }

    /// The one place where an estimate meets its bound, once dev's count has corrected it. A count is never cut: if it
    /// is above the bound, the bound was wrong.
    pub fn bounded(&mut self, node: &Node, rows: Figure) -> Figure {
        let (bound, at) = (&node.facts.bound, node.op.identity);
        if self.counted(node).is_some() && rows.is_measured() {
            let miss = Miss::of_bound(at, bound, rows.value).filter(|_| self.pass == Pass::Learn);
            miss.into_iter().for_each(|miss| self.learned.to_mut().note_miss(miss));
            return rows;
        }
        match rows.value / bound.most {
            _ if rows.value <= bound.most || self.learned.is_unbounded(at) => rows,
            // So slight a cut leaves the estimate what it was.
            ..=1.01 => rows.at(bound.most),
            _ if bound.is_assumed() => Figure::assumed(bound.most, bound.reason),
            _ => Figure { value: bound.most, basis: rows.basis.max(Basis::Derived), reason: bound.reason },
        }
    }

    /// The rows by which an estimated operator bounds those above it. A run's counts are held only against counts.
    pub fn bounding_rows(&self, node: &Node) -> Option<f64> {
        match self.counted(node) {
            _ if self.pass == Pass::Forecast => Some(node.rows()),
            Some(counted) if node.children.is_empty() => Some(counted.max(node.rows())),
            counted => counted.filter(|_| node.output.rows.is_measured()).map(|_| node.rows()),
        }
    }

    /// `counted` is the run's own count of what was estimated.
    pub fn corrected(&mut self, node: &Node, estimate: Estimate, counted: Option<f64>) -> Figure {
        let Estimate { rows, among, informed, reason, keys } = estimate;
        if let Some(counted) = counted {
            if self.pass == Pass::Learn {
                let input = self.input_rows(node);
                let count = Count { estimated: rows, counted, among: among.unwrap_or(0.0), input, informed, keys };
                self.learned.to_mut().counts.insert(node.op.identity, count);
            }
            return Figure::measured(counted, "the run's own count");
        }
        let count = self.learned.counts.get(&node.op.identity).filter(|_| self.pass == Pass::Forecast);
        let shifted_by = |shifted: f64| match count {
            Some(count) if !count.leaves(informed) => match among.filter(|among| *among > 0.0 && count.among > 0.0) {
                Some(among) => {
                    Figure::derived(among * count.share(rows / among, shifted), "the share that dev counted")
                }
                None => Figure::derived(rows * count.among_keys(keys).factor() * shifted, "scaled from dev's count"),
            },
            _ if informed => Figure::derived((rows * shifted).min(among.unwrap_or(f64::MAX).max(rows)), reason),
            _ => Figure::assumed((rows * shifted).min(among.unwrap_or(f64::MAX)), reason),
        };
        let kind = if node.children.len() > 1 { Guessed::Matches } else { Guessed::Share };
        shifted_by(self.guess(node, kind, informed, shifted_by(1.0).value, count))
    }
}
