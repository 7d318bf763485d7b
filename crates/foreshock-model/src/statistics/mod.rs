//! The vocabulary of estimates: how many rows an operator gives, and what its columns hold.

mod column;
mod figure;
mod guess;
mod keys;
mod relation;
pub mod storage;

pub use foreshock_types::occupancy;

pub use self::column::{Column, ColumnName, Entity, Key, Layout, Lineage, Origin, Size, guessed_exponent, number};
pub use self::figure::{Basis, Figure};
pub use self::guess::{Guess, Guesses, Shift, Subject};
pub use self::keys::{Fit, Grouping, Keys};
pub use self::relation::{Detail, LIST_HEADER_BYTES, Relation, Scanned};

#[cfg(test)]
mod tests;
