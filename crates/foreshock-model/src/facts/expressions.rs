//! What expressions and conditions prove.

use foreshock_types::{DataType, Expr};

use super::{Bound, Facts, Var};
use crate::statistics::Relation;

/// Spark's `Nondeterministic` functions that take arguments. One that takes none is never taken for a constant.
const NONDETERMINISTIC: [&str; 9] =
    ["rand", "randn", "random", "randstr", "uniform", "uuid", "shuffle", "reflect", "java_method"];

/// The functions that only mark their argument for the planner.
const MARKERS: [&str; 4] = ["knownfloatingpointnormalized", "normalizenanandzero", "knownnotnull", "promote_precision"];

impl Facts {
    /// The variable of what `expr` gives on the rows of `input`. An alias names it from here on.
    pub fn variable(&mut self, expr: &Expr, input: &Relation) -> Var {
        match expr {
            Expr::Column(attribute) => self.column(attribute.id),
            Expr::Alias(value, name) => {
                let var = self.variable(value, input);
                self.name(name.id, var);
                var
            }
            Expr::Literal(_) => self.function_of(&[]),
            Expr::Cast { value, to, .. } => {
                let from = self.variable(value, input);
                let is_wider = value.attribute().is_some_and(|own| is_widening(&input.column(own).data_type, to));
                if is_wider { from } else { self.function_of(&[from]) }
            }
            Expr::Call(name, arguments) => self.call(name, arguments, input),
            Expr::Unparsed(..) => self.fresh(),
        }
    }

    pub fn variables(&mut self, list: &[Expr], input: &Relation) -> Vec<Var> {
        list.iter().map(|expr| self.variable(expr, input)).collect()
    }

    fn call(&mut self, name: &str, arguments: &[Expr], input: &Relation) -> Var {
        match (name, arguments) {
            (_, [value]) if MARKERS.contains(&name) => return self.variable(value, input),
            ("monotonically_increasing_id", _) => {
                let id = self.fresh();
                self.add_key(&[id]);
                return id;
            }
            _ if arguments.is_empty() || NONDETERMINISTIC.contains(&name) => return self.fresh(),
            _ if name.contains("udf") || name.starts_with("invoke") => return self.fresh(),
            _ => {}
        }
        let from = self.variables(arguments, input);
        let result = self.function_of(&from);
        match (name, arguments) {
            ("+" | "-", [_, Expr::Literal(step)]) if step != "null" => self.depend(&[result], from[0]),
            ("+" | "-", [Expr::Literal(step), _]) if step != "null" => self.depend(&[result], from[1]),
            _ => {}
        }
        if let Some(values) = most_results(name) {
            // One more is null.
            self.limit(result, Bound::of(values + 1.0, ""));
        }
        result
    }

    fn function_of(&mut self, arguments: &[Var]) -> Var {
        let result = self.fresh();
        self.depend(arguments, result);
        result
    }

    /// Takes in that every row meets `condition`. Says whether that leaves some column fewer values.
    pub fn meet(&mut self, condition: &Expr, input: &Relation) -> bool {
        let is_constant = |expr: &Expr| matches!(expr, Expr::Literal(_));
        let mut is_narrowed = false;
        for test in condition.conjuncts() {
            let Expr::Call(name, arguments) = test else { continue };
            let (value, values) = match (name.as_str(), &arguments[..]) {
                ("isnotnull", [value]) => {
                    let var = self.variable(value, input);
                    self.exclude_nulls(&[var]);
                    continue;
                }
                ("=" | "<=>", [constant, value] | [value, constant]) if is_constant(constant) => (value, 1.0),
                ("=" | "<=>", [left, right]) => {
                    let both = [left, right].map(|side| self.variable(side, input));
                    self.tie(both[0], both[1]);
                    continue;
                }
                ("isnull", [value]) => (value, 1.0),
                ("in", [value, listed @ ..]) if listed.iter().all(is_constant) => (value, listed.len() as f64),
                ("<" | "<=", [value, Expr::Literal(last)]) | (">" | ">=", [Expr::Literal(last), value]) => {
                    let var = self.variable(value, input);
                    let Some(last) = last.parse::<f64>().ok().filter(|_| self.variables[var].is_rank) else { continue };
                    (value, if name.ends_with('=') { last.floor() } else { last.ceil() - 1.0 })
                }
                _ => continue,
            };
            let var = self.variable(value, input);
            if self.variables[var].is_rank {
                self.represent_groups();
            }
            match values <= 1.0 {
                true => self.depend(&[], var),
                false => self.limit(var, Bound::of(values, "")),
            }
            is_narrowed = true;
        }
        is_narrowed
    }

    /// The variables of a join's keys on one side, among the rows that can match.
    pub fn join_keys(&mut self, keys: &[Expr], input: &Relation) -> Vec<Var> {
        let vars = self.variables(keys, input);
        // `ExtractEquiJoinKeys` writes `a <=> b` as two keys, `coalesce(a, default)` and `isnull(a)`.
        for (pair, both) in keys.windows(2).zip(vars.windows(2)) {
            if let [Expr::Call(first, filled), Expr::Call(second, tested)] = pair
                && (first.as_str(), second.as_str()) == ("coalesce", "isnull")
                && let Some(value) = tested.first().filter(|value| filled.first() == Some(value))
            {
                let value = self.variable(value, input);
                self.depend(both, value);
            }
        }
        vars
    }
}

/// Whether values that differ still differ after the cast, and none becomes null (`Cast.canUpCast`).
fn is_widening(from: &DataType, to: &DataType) -> bool {
    let digits = |data_type: &DataType| match data_type {
        DataType::Byte => Some((3, 0)),
        DataType::Short => Some((5, 0)),
        DataType::Int => Some((10, 0)),
        DataType::Long => Some((19, 0)),
        DataType::Decimal { precision, scale } => Some((precision.saturating_sub(*scale), *scale)),
        _ => None,
    };
    match (digits(from), to) {
        _ if from == to => !matches!(from, DataType::Other(_)),
        (Some(_), DataType::String) => true,
        // A double holds fifteen digits.
        (Some((whole, scale)), DataType::Double) => whole + scale <= 15,
        (Some((whole, scale)), DataType::Decimal { .. }) => digits(to).is_some_and(|to| to.0 >= whole && to.1 >= scale),
        (Some((whole, 0)), _) => digits(to).is_some_and(|to| to.0 > whole),
        _ => *from == DataType::Date && matches!(to, DataType::Timestamp | DataType::String),
    }
}

/// The most values that a function gives, whatever its arguments, without null.
fn most_results(name: &str) -> Option<f64> {
    Some(match name {
        "isnull" | "isnotnull" | "not" | "and" | "or" | "in" | "like" | "=" | "<=>" | "<" | "<=" | ">" | ">=" => 2.0,
        "quarter" => 4.0,
        "dayofweek" | "weekday" => 7.0,
        "month" => 12.0,
        "hour" => 24.0,
        "dayofmonth" => 31.0,
        "weekofyear" => 53.0,
        "minute" | "second" => 60.0,
        "dayofyear" => 366.0,
        _ => return None,
    })
}
