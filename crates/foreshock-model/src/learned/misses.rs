//! Where the model could not explain dev's counts.

use std::rc::Rc;

use crate::defaults::SKETCH_ERROR;
use crate::facts::{Bound, Premise};
use crate::identity::Id;

#[derive(Clone, Debug)]
pub struct Miss {
    /// The operator's identity.
    pub at: Id,
    pub check: Check,
    /// The nearest that the model came: the fit's count, or the bound.
    pub forecast: f64,
    pub actual: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    /// No value within a fit's search gave the count, so the fit is not used.
    FitAtItsLimit,
    /// The count was above a bound, so these premises of it are dropped. With none, the count is not of one reading of
    /// the rows, as when tasks ran twice, and that operator has no bound.
    BoundBroken(Vec<Rc<Premise>>),
}

impl Miss {
    /// If `counted` is above `bound`. A sketch may miss a few repeats, and a halved count may be half a row over.
    pub fn of_bound(at: Id, bound: &Bound, counted: f64) -> Option<Miss> {
        let margin = if bound.rests_on.is_empty() { 0.0 } else { SKETCH_ERROR };
        let check = || Check::BoundBroken(bound.rests_on.clone());
        (counted > bound.most * (1.0 + margin) + 0.5).then(|| Miss {
            at,
            check: check(),
            forecast: bound.most,
            actual: counted,
        })
    }
}
