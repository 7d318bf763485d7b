//! A number, with how its own step is known. What it rests on besides is the business of `uncertainty`.

pub use foreshock_types::forecast::Basis;

#[derive(Clone, Copy, Debug, Default)]
pub struct Figure {
    pub value: f64,
    pub basis: Basis,
    pub reason: &'static str,
}

impl Figure {
    pub fn measured(value: f64, reason: &'static str) -> Figure {
        Figure { value, basis: Basis::Measured, reason }
    }

    pub fn derived(value: f64, reason: &'static str) -> Figure {
        Figure { value, basis: Basis::Derived, reason }
    }

    pub fn assumed(value: f64, reason: &'static str) -> Figure {
        Figure { value, basis: Basis::Assumed, reason }
    }

    /// Another value that is known in the same way.
    pub fn at(self, value: f64) -> Figure {
        Figure { value, ..self }
    }

    pub fn is_measured(&self) -> bool {
        self.basis == Basis::Measured
    }

    pub fn is_assumed(&self) -> bool {
        self.basis == Basis::Assumed
    }
}
