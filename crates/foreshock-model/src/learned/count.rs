//! An operator's rows in dev, as estimated and as counted.

use crate::defaults::{FEW_ROWS, LEAST_GROWTH_OF_A_LAW, LEAST_REPEATS, SKETCH_ERROR, Z90};
use crate::prices::{Doubt, Guessed};
use crate::statistics::Basis;

#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub estimated: f64,
    pub counted: f64,
    /// The rows of which these are a share, if they are one.
    pub among: f64,
    /// The rows of the operator's largest input.
    pub input: f64,
    /// Of the estimate: assumed, unless it rested on dev's own profile.
    pub basis: Basis,
    /// Of a join on keys that repeat on both sides: how many each side held.
    pub keys: Option<[f64; 2]>,
}

impl Count {
    /// Whether an estimate that rests on production's profile stands as it is.
    pub fn leaves(&self, is_profiled: bool) -> bool {
        // Chance moves a count by its root, and sketches and quantiles by a little more.
        let chance = 2.0 * Z90 * self.estimated.max(1.0).sqrt() + SKETCH_ERROR * self.estimated;
        is_profiled && (self.basis == Basis::Assumed || (self.counted - self.estimated).abs() <= chance)
    }

    /// No rows means too few to tell.
    fn likely(&self) -> f64 {
        if self.counted > 0.0 { self.counted } else { 0.5f64.min(self.estimated) }
    }

    /// The logarithm of how many times the estimate missed. A few rows more or less are no miss.
    pub fn miss(&self) -> f64 {
        ((self.counted + FEW_ROWS) / (self.estimated + FEW_ROWS)).ln().abs()
    }

    /// Why the same operator may not give `rows` from an `input` of another size.
    pub fn doubt(&self, kind: Guessed, is_profiled: bool, rows: f64, input: f64) -> Doubt {
        let growth = input.max(1.0) / self.input.max(1.0);
        // What dev counted of the very same rows is no sample.
        let unseen = (1.0 - growth.min(growth.recip())).sqrt();
        let is_chance = self.counted != self.estimated && !self.leaves(is_profiled);
        Doubt {
            kind,
            is_profiled,
            chance: if is_chance { unseen * Z90 / self.likely().max(0.5).sqrt() } else { 0.0 },
            distance: growth.ln().abs(),
            miss: unseen * self.miss(),
            departure: ((rows + FEW_ROWS) / (self.likely() * growth + FEW_ROWS)).ln().abs(),
        }
    }

    /// What it says of a join between so many `keys`. Which of a few keys meet is chance, however many rows they
    /// have, and the chance evens out as they multiply.
    pub fn among_keys(&self, keys: Option<[f64; 2]>) -> Count {
        let Some(([left, right], [more_left, more_right])) = self.keys.zip(keys) else { return *self };
        let unseen = (1.0 - left * right / (more_left * more_right).max(1.0)).max(0.0);
        let chance = unseen * (1.0 - left.min(right) / LEAST_REPEATS).max(0.0);
        Count { estimated: self.estimated * self.factor().powf(chance), ..*self }
    }

    /// The weight of the input's square in a join's pairs, if they grew from a `smaller` run's by more than its estimate did.
    pub fn square(&self, smaller: &Count) -> Option<f64> {
        let more_each = self.counted / self.input - smaller.counted / smaller.input;
        let chance = 2.0 * Z90 * smaller.counted.max(1.0).sqrt() / smaller.input;
        let is_unforeseen = self.keys.is_some() && self.factor() > smaller.factor() * (1.0 + SKETCH_ERROR);
        let is_shown = self.input >= LEAST_GROWTH_OF_A_LAW * smaller.input && more_each > chance;
        (is_unforeseen && is_shown).then(|| more_each / (self.input - smaller.input))
    }

    /// A join's pairs of `input` rows: each row keeps its own, and meets others by chance.
    pub fn pairs(&self, square: f64, input: f64) -> f64 {
        input * (self.counted / self.input + square * (input - self.input)).max(0.0)
    }

    /// What to multiply production's estimate by.
    pub fn factor(&self) -> f64 {
        if self.estimated > 0.0 { self.likely() / self.estimated } else { 1.0 }
    }

    /// Corrects a share so that it stays one: as if each row had more, or fewer, chances to pass.
    /// `shifted` multiplies dev's count.
    pub fn share(&self, share: f64, shifted: f64) -> f64 {
        const NEARLY_ALL: f64 = 0.999;
        let (estimated, counted) = (self.estimated / self.among, self.likely() * shifted / self.among);
        if self.among <= 0.0 || estimated <= 0.0 {
            return if self.counted > 0.0 && share <= 0.0 { counted.min(1.0) } else { share };
        }
        if estimated.max(counted).max(share) >= NEARLY_ALL {
            return (share * counted / estimated).min(1.0);
        }
        -((-share).ln_1p() * (-counted).ln_1p() / (-estimated).ln_1p()).exp_m1()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_share_that_dev_was_given_becomes_the_share_that_it_counted() {
        let count =
            Count { estimated: 300.0, counted: 900.0, among: 1000.0, input: 1000.0, basis: Basis::Assumed, keys: None };
        assert!((count.share(0.3, 1.0) - 0.9).abs() < 1e-9);
        assert!((0.9..1.0).contains(&count.share(0.6, 1.0)));
    }

    #[test]
    fn pairs_that_meet_by_chance_grow_with_the_square() {
        let run = |input: f64, chance: f64| {
            let counted = 2.0 * input + chance * input * input;
            Count { estimated: input, counted, among: 0.0, input, basis: Basis::Assumed, keys: Some([input; 2]) }
        };
        let square = run(1e4, 1e-4).square(&run(1e3, 1e-4)).unwrap();
        assert!((run(1e4, 1e-4).pairs(square, 1e6) / run(1e6, 1e-4).counted - 1.0).abs() < 1e-6);
        assert_eq!([0.0, 1e-7].map(|chance| run(1e4, chance).square(&run(1e3, chance))), [None; 2]);
    }
}
