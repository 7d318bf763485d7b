//! An operator's rows, where they need no estimate.

use std::rc::Rc;

use foreshock_types::Expr;

#[derive(Clone, Debug)]
pub enum Given {
    /// A run counted them.
    Count(f64),
    /// The user says that it keeps so many of its input's rows.
    Rows(f64),
    /// The user says that it keeps this share of the rows that meet its `other` conditions.
    Share { share: f64, other: Rc<[Expr]> },
}
