//! What some variables fix, and so how many combinations they can have.

use super::{Bound, Facts, Var};

/// How a variable came to be fixed.
#[derive(Clone, Copy, PartialEq)]
enum Fixed {
    Not,
    Given,
    ByOwner,
    ByDependency(usize),
}

struct Closure(Vec<Fixed>);

impl Closure {
    fn holds(&self, wanted: &[Var]) -> bool {
        wanted.iter().all(|var| self.0[*var] != Fixed::Not)
    }
}

impl Facts {
    fn closure<'a>(&self, given: impl IntoIterator<Item = &'a Var>) -> Closure {
        let mut fixed = Closure(vec![Fixed::Not; self.variables.len()]);
        given.into_iter().for_each(|var| fixed.0[*var] = Fixed::Given);
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            // A row is newer than the rows that it owns, so a chain of them takes one round.
            for (var, variable) in self.variables.iter().enumerate().rev() {
                if fixed.0[var] == Fixed::Not && variable.owner.is_some_and(|owner| fixed.0[owner] != Fixed::Not) {
                    (fixed.0[var], has_grown) = (Fixed::ByOwner, true);
                }
            }
            for (place, dependency) in self.dependencies.iter().enumerate() {
                if fixed.0[dependency.to] == Fixed::Not && fixed.holds(&dependency.from) && self.is_in_force(dependency)
                {
                    (fixed.0[dependency.to], has_grown) = (Fixed::ByDependency(place), true);
                }
            }
        }
        fixed
    }

    /// Whether rows that agree in `given` agree in `wanted`.
    pub fn fix(&self, given: &[Var], wanted: &[Var]) -> bool {
        self.closure(given).holds(wanted)
    }

    /// Whether no two rows agree in `columns`.
    pub fn is_key(&self, columns: &[Var]) -> bool {
        self.fix(columns, &[self.row])
    }

    /// If `columns` are a key: the rows of the first operator that they were a key of, before any were dropped.
    pub fn rows_keyed_by(&self, columns: &[Var]) -> Option<f64> {
        let fixed = self.is_key(columns).then(|| self.closure(columns))?;
        let is_keyed = |row: &Var| {
            self.variables[*row].is_row
                && !self.variables[*row].is_represented
                && fixed.holds(&[*row])
                && self.fix(&[*row], columns)
        };
        Some(self.variables[(0..self.variables.len()).find(is_keyed)?].values.most).filter(|rows| rows.is_finite())
    }

    /// The most combinations that `columns` can have.
    pub fn most_groups(&self, columns: &[Var]) -> Bound {
        self.most_combinations(columns, &[])
    }

    /// The most rows that can agree in `columns`.
    pub fn most_rows_a_value(&self, columns: &[Var]) -> Bound {
        self.most_combinations(&[self.row], columns)
    }

    /// The most combinations of `wanted` among rows that agree in `given`. Any variables that fix them bound them by
    /// the product of their own values. The least such product is a weighted set cover, so a few covers are tried.
    fn most_combinations(&self, wanted: &[Var], given: &[Var]) -> Bound {
        let known = self.closure(given);
        if known.holds(wanted) {
            return self.product(&[], wanted, given);
        }
        let (all, most) = (self.rows(), |var: &Var| self.variables[*var].values.most);
        let mut bounded: Vec<Var> =
            (0..self.variables.len()).filter(|var| most(var) < all.most && !known.holds(&[*var])).collect();
        bounded.sort_by(|a, b| most(a).total_cmp(&most(b)));
        let only = |test: &dyn Fn(Var) -> bool| Vec::from_iter(bounded.iter().copied().filter(|var| test(*var)));
        let rows = only(&|var| self.variables[var].is_row);
        let of_plan = only(&|var| self.variables[var].is_row || self.variables[var].values.rests_on.is_empty());
        let mut choices = vec![&rows, &of_plan, &bounded];
        choices.dedup();
        let covers = choices.into_iter().filter_map(|choice| self.cover(choice, wanted, given));
        let covers = covers.chain(self.smallest_row(&rows, wanted, given).map(|row| vec![row]));
        covers.map(|cover| self.product(&cover, wanted, given)).fold(all, Bound::min)
    }

    /// Some of `choice` that fix `wanted`, each from as early in it as will do.
    fn cover(&self, mut choice: &[Var], wanted: &[Var], given: &[Var]) -> Option<Vec<Var>> {
        let mut chosen = Vec::new();
        self.closure(given.iter().chain(choice)).holds(wanted).then_some(())?;
        loop {
            let falls_short =
                |count: &usize| !self.closure(given.iter().chain(&chosen).chain(&choice[..*count])).holds(wanted);
            let Some(last) = Vec::from_iter(0..choice.len()).partition_point(falls_short).checked_sub(1) else {
                return Some(chosen);
            };
            chosen.push(choice[last]);
            choice = &choice[..last];
        }
    }

    /// The first of `rows` that fixes `wanted` alone.
    fn smallest_row(&self, rows: &[Var], wanted: &[Var], given: &[Var]) -> Option<Var> {
        let (mut left, mut found) = (rows.to_vec(), None);
        while let Some(row) = left.pop() {
            let fixed = self.closure(given.iter().chain([&row]));
            match fixed.holds(wanted) {
                true => found = Some(row),
                // What it fixes can do no better.
                false => left.retain(|other| !fixed.holds(&[*other])),
            }
        }
        found
    }

    /// The combinations of `cover`, with the premises by which it fixes `wanted`.
    fn product(&self, cover: &[Var], wanted: &[Var], given: &[Var]) -> Bound {
        let reason = match cover {
            [row] if self.variables[*row].is_row => "at most the rows of the input that fixes its key",
            _ => "at most the combinations of its key's values",
        };
        let mut bound = Bound::of(1.0, reason);
        for values in cover.iter().map(|var| &self.variables[*var].values) {
            bound = bound.times(&Bound { most: values.most.max(1.0), ..values.clone() });
        }
        let (mut fixed, mut open) = (self.closure(given.iter().chain(cover)), wanted.to_vec());
        while let Some(var) = open.pop() {
            match std::mem::replace(&mut fixed.0[var], Fixed::Given) {
                Fixed::ByOwner => open.extend(self.variables[var].owner),
                Fixed::ByDependency(place) => {
                    open.extend(self.dependencies[place].from.iter());
                    bound = bound.resting_on(&self.dependencies[place].premise);
                }
                Fixed::Given | Fixed::Not => {}
            }
        }
        bound
    }
}
