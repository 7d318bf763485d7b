//! The one way to guess. Each guess has a name and a spread, so that a run can be simulated with it alone taken low or
//! high.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::ColumnName;
use crate::identity::Id;
use crate::prices::Doubt;

/// What is guessed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// The rows of an input whose size nobody gave.
    Rows(String),
    /// How many values a column has.
    Values(ColumnName),
    /// Whether one value holds many of a column's rows.
    HotKey(ColumnName),
    /// How wide an input's values are.
    Widths(String),
    /// How wide the values are that the job computes.
    ComputedWidths,
    /// The rows of the operator with this identity: a filter's share, a join's matches, an aggregate's groups.
    Output(Id),
    /// What the stages of code with this key give, as their input grows.
    Growth(Id),
    /// How many rounds a library's loop makes.
    Rounds,
    /// What earlier applications make of their own guesses.
    HandedOver,
}

/// Which guesses a simulation moves from their medians, and how far: -1 is the 10th percentile, and 1 the 90th.
#[derive(Clone, Debug, Default)]
pub enum Shift {
    #[default]
    None,
    /// Every guess that is as likely to be high as low.
    All(f64),
    Only(Rc<[Subject]>, f64),
}

impl Shift {
    /// Past the 90th percentile: not what is expected, but what production often holds, and has been known to.
    pub const BAD: f64 = 2.0;
    pub const WORST: f64 = 3.0;

    pub fn of(&self, subject: &Subject) -> f64 {
        match self {
            Shift::All(_) if matches!(subject, Subject::HotKey(_) | Subject::Rows(_)) => 0.0,
            Shift::All(position) => *position,
            Shift::Only(subjects, position) if subjects.contains(subject) => *position,
            _ => 0.0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Guess {
    /// The logarithm of its 90th percentile over its median.
    pub spread: f64,
    /// For an operator's rows: where that spread comes from.
    pub doubt: Option<Doubt>,
}

/// The guesses of one simulation. Copies share their record.
#[derive(Clone, Debug, Default)]
pub struct Guesses {
    shift: Shift,
    made: Rc<RefCell<BTreeMap<Subject, Guess>>>,
}

impl Guesses {
    pub fn new(shift: Shift) -> Guesses {
        Guesses { shift, made: Rc::default() }
    }

    /// Notes a guess, and tells where to take it.
    pub fn position(&self, subject: Subject, spread: f64) -> f64 {
        self.note(subject, Guess { spread, doubt: None })
    }

    /// Notes a guess, and tells what to multiply its median by.
    pub fn factor(&self, subject: Subject, spread: f64) -> f64 {
        (self.position(subject, spread) * spread).exp()
    }

    /// The same for the rows of the operator with this identity.
    pub fn output_factor(&self, identity: Id, doubt: Doubt) -> f64 {
        let spread = doubt.spread();
        (self.note(Subject::Output(identity), Guess { spread, doubt: Some(doubt) }) * spread).exp()
    }

    pub fn made(&self) -> BTreeMap<Subject, Guess> {
        self.made.borrow().clone()
    }

    fn note(&self, subject: Subject, guess: Guess) -> f64 {
        let position = self.shift.of(&subject);
        if guess.spread > 0.0 || guess.doubt.is_some() {
            let mut made = self.made.borrow_mut();
            let known = made.entry(subject).or_insert(guess);
            *known = if guess.spread > known.spread { guess } else { *known };
        }
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_shifted_guess_moves_and_every_guess_is_noted() {
        let guesses = Guesses::new(Shift::Only([Subject::Output(1)].into(), 1.0));
        assert_eq!(guesses.factor(Subject::Output(1), 2f64.ln()), 2.0);
        assert_eq!(guesses.factor(Subject::Output(2), 2f64.ln()), 1.0);
        assert_eq!(guesses.factor(Subject::Output(3), 0.0), 1.0);
        assert_eq!(Vec::from_iter(guesses.made().into_keys()), [Subject::Output(1), Subject::Output(2)]);
    }
}
