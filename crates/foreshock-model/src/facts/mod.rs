//! What can be proved of an operator's rows, apart from what is estimated: its keys, the columns that fix others, and
//! the most rows that it can give, for the rows of its inputs.
//!
//! Each column is a variable, and so is the row of each operator below. A row owns the columns that it brought in, and
//! the rows that it was made of. Variables that a projection drops stay, so one closure answers every question. As in
//! `GROUP BY`, two nulls agree.

mod bound;
mod closure;
mod expressions;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::rc::Rc;

pub use self::bound::{Bound, Premise, Seen};

/// A place among one [`Facts`]' variables.
pub type Var = usize;

#[derive(Clone, Debug)]
pub struct Facts {
    variables: Vec<Variable>,
    dependencies: Vec<Dependency>,
    /// By Spark's expression id.
    columns: HashMap<u64, Var>,
    /// The row of the last operator that changed the rows.
    row: Var,
    /// The most rows that it can give.
    pub bound: Bound,
}

#[derive(Clone, Debug, Default)]
struct Variable {
    /// The row that fixes it, and without which it is null.
    owner: Option<Var>,
    /// The most values that it has, null included.
    values: Bound,
    is_row: bool,
    /// Of a row: whether only one of each group went on, so that later keys say nothing of these rows.
    is_represented: bool,
    /// Whether its values are whole numbers from one.
    is_rank: bool,
    is_never_null: bool,
}

/// Rows that agree in all of `from` agree in `to`.
#[derive(Clone, Debug)]
struct Dependency {
    from: Rc<[Var]>,
    to: Var,
    /// Whether it holds only once none of `from` is null, as a table's key does.
    excepts_nulls: bool,
    premise: Option<Rc<Premise>>,
}

impl Default for Facts {
    /// Of rows of which nothing is known.
    fn default() -> Self {
        Facts::at_most(Bound::default())
    }
}

impl Variable {
    fn row(values: Bound) -> Variable {
        Variable { values, is_row: true, is_never_null: true, ..Variable::default() }
    }
}

impl Facts {
    /// Of new rows, of which only this is known.
    pub fn at_most(bound: Bound) -> Facts {
        let variables = vec![Variable::row(bound.clone())];
        Facts { variables, dependencies: Vec::new(), columns: HashMap::new(), row: 0, bound }
    }

    pub fn row(&self) -> Var {
        self.row
    }

    /// Its rows, for the operators above to be bounded by.
    pub fn rows(&self) -> Bound {
        self.variables[self.row].values.clone().because("at most its input's rows")
    }

    /// Takes in how many rows the operator gives, once that is estimated or counted.
    pub fn give(&mut self, rows: f64) {
        self.variables[self.row].values = Bound::of(rows, "");
    }

    /// Takes in a further bound on the operator's rows.
    pub fn bound_by(&mut self, bound: Bound) {
        self.limit(self.row, bound.clone());
        self.bound = std::mem::take(&mut self.bound).min(bound);
    }

    /// A new variable, which nothing but the row fixes.
    pub fn fresh(&mut self) -> Var {
        self.variables.push(Variable { owner: Some(self.row), ..Variable::default() });
        self.variables.len() - 1
    }

    /// A new variable that counts from one.
    pub fn rank(&mut self) -> Var {
        let var = self.fresh();
        (self.variables[var].is_rank, self.variables[var].is_never_null) = (true, true);
        var
    }

    /// The variable of the column with this id, which is a new one if nothing is known of it.
    pub fn column(&mut self, id: u64) -> Var {
        self.named(id).unwrap_or_else(|| {
            let var = self.fresh();
            self.name(id, var);
            var
        })
    }

    pub fn named(&self, id: u64) -> Option<Var> {
        self.columns.get(&id).copied()
    }

    pub fn name(&mut self, id: u64, var: Var) {
        self.columns.insert(id, var);
    }

    /// Leaves only these columns, each a new id and the old one.
    pub fn rename(&mut self, ids: impl IntoIterator<Item = (u64, u64)>) {
        self.columns = ids.into_iter().map(|(new, old)| (new, self.column(old))).collect();
    }

    /// Rows that agree in `from` agree in `to`.
    pub fn depend(&mut self, from: &[Var], to: Var) {
        self.dependencies.push(Dependency { from: from.into(), to, excepts_nulls: false, premise: None });
    }

    /// Each fixes the other.
    pub fn tie(&mut self, a: Var, b: Var) {
        self.depend(&[a], b);
        self.depend(&[b], a);
    }

    pub fn add_key(&mut self, columns: &[Var]) {
        self.depend(columns, self.row);
    }

    /// No more than `rows` agree in `columns`, where none of them is null.
    pub fn add_repeats(&mut self, columns: &[Var], rows: f64, premise: Option<Rc<Premise>>) {
        let mut from = columns.to_vec();
        if rows > 1.0 {
            // With a row's place among those that agree, they are a key.
            let place = self.rank();
            self.limit(place, Bound::of(rows, "").resting_on(&premise));
            from.push(place);
        }
        self.dependencies.push(Dependency { from: from.into(), to: self.row, excepts_nulls: true, premise });
    }

    /// `var` has no more than so many `values`.
    pub fn limit(&mut self, var: Var, values: Bound) {
        let known = &mut self.variables[var].values;
        *known = std::mem::take(known).min(values);
    }

    pub fn exclude_nulls(&mut self, vars: &[Var]) {
        vars.iter().for_each(|var| self.variables[*var].is_never_null = true);
    }

    fn is_in_force(&self, dependency: &Dependency) -> bool {
        !dependency.excepts_nulls || dependency.from.iter().all(|var| self.variables[*var].is_never_null)
    }

    /// Begins the rows of an operator that makes each of them from one of each of `parts`.
    fn made_of(&mut self, parts: &[Var], bound: Bound) {
        self.variables.push(Variable::row(bound.clone()));
        (self.row, self.bound) = (self.variables.len() - 1, bound);
        parts.iter().for_each(|part| self.variables[*part].owner = Some(self.row));
    }

    /// Of these very rows, for an operator that adds columns.
    pub fn extended(&self) -> Facts {
        Facts { bound: Bound::default(), ..self.clone() }
    }

    /// Of some of these rows. All that holds of them holds still.
    pub fn subset(&self) -> Facts {
        let mut some = self.clone();
        some.made_of(&[self.row], self.rows());
        some.add_key(&[self.row]);
        some
    }

    /// Takes in that each of the operator's rows stands for a group of its input's.
    pub fn represent_groups(&mut self) {
        self.variables[..self.row].iter_mut().for_each(|variable| variable.is_represented = true);
    }

    /// Of these rows, each up to `copies` times. Gives the variable that tells its copies apart.
    pub fn copied(&self, copies: f64) -> (Facts, Var) {
        let mut all = self.clone();
        let bound = self.rows().times(&Bound::of(copies, "")).because("at most so many copies of each row");
        all.made_of(&[self.row], bound);
        let copy = all.rank();
        all.limit(copy, Bound::of(copies, ""));
        all.add_key(&[self.row, copy]);
        (all, copy)
    }

    /// Of these rows, and rows in which every column is null, as an outer join adds.
    pub fn padded(mut self) -> Facts {
        // A row of nulls may agree with a real one, unless that is never null in one of the columns.
        let variables = &self.variables;
        self.dependencies.retain(|dependency| dependency.from.iter().any(|var| variables[*var].is_never_null));
        for place in 0..self.dependencies.len() {
            self.dependencies[place].excepts_nulls = !self.is_in_force(&self.dependencies[place]);
        }
        for variable in &mut self.variables {
            variable.is_never_null = false;
            variable.values.most += 1.0;
        }
        self
    }

    /// Of pairs of one of these rows and one of `right`'s. Gives what to add to a variable of `right` to find it.
    pub fn paired(mut self, right: &Facts, bound: Bound) -> (Facts, usize) {
        let offset = self.variables.len();
        let moved =
            |variable: &Variable| Variable { owner: variable.owner.map(|own| own + offset), ..variable.clone() };
        self.variables.extend(right.variables.iter().map(moved));
        self.dependencies.extend(right.dependencies.iter().map(|dependency| Dependency {
            from: dependency.from.iter().map(|var| var + offset).collect(),
            to: dependency.to + offset,
            ..dependency.clone()
        }));
        self.columns.extend(right.columns.iter().map(|(id, var)| (*id, var + offset)));
        let parts = [self.row, right.row + offset];
        self.made_of(&parts, bound);
        self.add_key(&parts);
        (self, offset)
    }
}
