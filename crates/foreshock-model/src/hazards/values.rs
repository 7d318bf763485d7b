//! Values that raise an error, as `profile --for` counted them, and sums and records that do.

use foreshock_types::forecast::{Certainty, Hazard, HazardKind};
use foreshock_types::plan::{Aggregate, Scan};
use foreshock_types::profile::{CastTarget, ComputedProfile};
use foreshock_types::usage::{Reach, Rejection, Risk, walk_rejecting};
use foreshock_types::{DataType, Expr, FailureKind, Operator, Place, Rows};

use super::{Check, Query, casts, hazard};
use crate::defaults::{LEAST_RISKY_FACTOR, MIXED_COLUMN_SHARE, NARROWED_BELOW};
use crate::functions::evaluate;
use crate::ir::{Node, Source, Table, Tables};
use crate::platform::Rules;
use crate::statistics::{Column, Relation};

fn raises(rejection: Rejection, rules: &Rules) -> bool {
    match rejection {
        Rejection::LegacyDate => rules.limits.rejects_legacy_dates,
        Rejection::DuplicateKey => rules.limits.rejects_duplicate_keys,
        other => rules.ansi || !other.needs_ansi(),
    }
}

/// The functions that a plan prints as this one, and that give null where it fails.
fn lenient_twins(site: &Expr) -> &'static [&'static str] {
    let Expr::Call(name, _) = site else { return &[] };
    match name.as_str() {
        "/" => &["try_divide"],
        "%" => &["try_mod"],
        "+" => &["try_add"],
        "-" => &["try_subtract"],
        "*" => &["try_multiply"],
        "element_at" => &["try_element_at"],
        "gettimestamp" => &["try_to_timestamp", "try_to_date"],
        _ => &[],
    }
}

fn counted<'a>(risk: &Risk, table: &'a Table) -> Option<&'a ComputedProfile> {
    let computed = Some(&table.profile.as_ref()?.computed).filter(|computed| !computed.is_empty())?;
    let wanted = risk.computation.blank();
    computed.iter().find(|own| {
        (&own.expression, &own.filters, &own.guards) == (&wanted.expression, &wanted.filters, &wanted.guards)
            && own.values.is_none()
            // Where no row passes, the filter names dev's day, and says nothing of production's.
            && own.rows.0 > 0
            // A sample without a bad row does not show that there is none.
            && (own.rejected.0 > 0 || !table.is_sampled())
    })
}

/// A plan prints some functions as the JVM methods behind them.
fn title(site: &Expr) -> String {
    let titled = Reach::of(site)
        .and_then(|(reach, open)| Some(format!("{} of {}", reach.title, open[0].columns().first()?.name)));
    titled.unwrap_or_else(|| site.to_string())
}

/// Whether a divisor is made null where it is zero, as by `nullif`, or a filter has kept it from zero.
fn is_guarded(divisor: &Expr, input: &Relation) -> bool {
    let is_zero = |expr: &Expr| matches!(expr, Expr::Literal(text) if text.parse() == Ok(0.0));
    let tests =
        |test: &Expr, sign: &str| matches!(test, Expr::Call(name, parts) if name == sign && parts.iter().any(is_zero));
    match divisor {
        Expr::Cast { value, .. } => is_guarded(value, input),
        // Where a count is zero, what is divided by it is null, and that is no error.
        Expr::Call(name, _) if name == "count" => true,
        Expr::Call(name, parts) if name == "if" || name == "case" => {
            parts.first().is_some_and(|test| tests(test, "=")) && !parts.get(1).is_some_and(is_zero)
        }
        Expr::Column(column) => input.column(column).lineage.guards.iter().any(|guard| match &**guard {
            Expr::Call(name, inner) if name == "not" => inner.iter().any(|test| tests(test, "=")),
            test => tests(test, ">") || tests(test, "<"),
        }),
        _ => false,
    }
}

/// Whether nothing but the data's values stands between `site` and an error.
fn is_open(site: &Expr, rejection: Rejection, input: &Relation, tables: &Tables) -> bool {
    let argument = |place: usize| match site {
        Expr::Call(_, arguments) => arguments.get(place).map(|argument| evaluate(argument, input)),
        Expr::Cast { value, .. } => Some(evaluate(value, input)),
        _ => None,
    };
    let first_is = |test: fn(&Column) -> bool| argument(0).is_some_and(|first| test(&first));
    // The range of dev's values, or of a sample's, is not production's.
    let range_of = |column: &Column| {
        let table = column.origin().and_then(|origin| tables.named(&origin.table));
        column.range.filter(|_| table.is_none_or(|table| table.counted && !table.is_sampled()))
    };
    let range = |place: usize| range_of(&*argument(place)?);
    if let Some((reach, arguments)) = Reach::of(site) {
        let may_leave = |(low, high): (f64, f64), column: &Column| {
            matches!(column.data_type, DataType::Int | DataType::Long)
                && range_of(column).is_none_or(|(least, most)| least < low || most > high)
        };
        return reach
            .safe
            .is_none_or(|safe| arguments.iter().any(|argument| may_leave(safe, &evaluate(argument, input))));
    }
    match (rejection, site) {
        (Rejection::Overflow, Expr::Call(name, parts)) if parts.len() == 2 => {
            let types = [0, 1].map(|place| argument(place).map(|own| own.data_type.clone()));
            let largest = [0, 1].map(|place| range(place).map(|(least, most)| most.max(-least)));
            match (types, largest) {
                ([Some(DataType::Int), Some(DataType::Int)], [Some(a), Some(b)]) => {
                    (if name == "*" { a * b } else { a + b }) >= casts::limit_of(&DataType::Int)
                }
                ([Some(DataType::Int), Some(DataType::Int)], _) => {
                    name == "*" && largest.iter().all(|known| known.is_none_or(|most| most >= LEAST_RISKY_FACTOR))
                }
                _ => false,
            }
        }
        (Rejection::Overflow, _) => false,
        (Rejection::Cast, Expr::Cast { to: DataType::Other(to), .. }) if to.starts_with("interval") => {
            first_is(|text| text.data_type == DataType::String)
        }
        (Rejection::Cast, _) => first_is(|text| text.data_type == DataType::String && !text.lineage.unchanged),
        (Rejection::Date, _) => first_is(|text| text.data_type == DataType::String),
        (Rejection::Index, _) => first_is(|list| matches!(list.data_type, DataType::Array(_))),
        (Rejection::DivisionByZero, Expr::Call(_, parts)) if parts.get(1).is_some_and(|own| is_guarded(own, input)) => {
            false
        }
        (Rejection::DivisionByZero, _) => range(1).is_none_or(|(least, most)| least <= 0.0 && most >= 0.0),
        (Rejection::DuplicateKey, Expr::Call(name, parts)) if name == "map" => {
            parts.iter().step_by(2).any(|key| !key.columns().is_empty())
        }
        _ => true,
    }
}

impl Query {
    /// Whether the dates that it parses into the column `name` are too old to write, if a profile counted that, with their risk.
    pub fn has_ancient_dates(&self, name: &str, tables: &Tables) -> Option<(bool, &Risk)> {
        let is_own = |risk: &&Risk| {
            risk.rejection == Rejection::AncientDate && risk.site.attribute().is_some_and(|own| own.name == name)
        };
        let risk =
            self.risks.values().flatten().filter(is_own).max_by_key(|risk| risk.site.attribute().map(|own| own.id))?;
        Some((counted(risk, tables.named(&risk.computation.table)?)?.rejected.0 > 0, risk))
    }
}

impl Check<'_> {
    pub(super) fn rejected_values(&self, node: &Node) -> Vec<Hazard> {
        let (mut found, rules) = (Vec::new(), &self.query.rules);
        let (input, evaluated) = match node.operator() {
            Operator::Join(_) => (&*node.output, node.operator().evaluated()),
            Operator::Aggregate(aggregate) if node.op.merges => {
                found.extend(self.overflowing_sums(node, aggregate));
                (&*node.output, aggregate.results.iter().collect())
            }
            other => (node.input(), other.evaluated()),
        };
        for expr in evaluated {
            walk_rejecting(expr, &mut |site, rejection, path| {
                let risks = self.query.risks.get(site).into_iter().flatten();
                let mut known = risks
                    .filter_map(|risk| Some((risk, self.table_of(risk)?)))
                    .filter(|(risk, table)| counted(risk, table).is_some())
                    .peekable();
                let of_column = |value: &Expr| evaluate(value, input).profile().is_some();
                let is_interval =
                    matches!(site, Expr::Cast { to: DataType::Other(to), .. } if to.starts_with("interval"));
                match site {
                    _ if self.is_lenient(site) && rejection != Rejection::Date => {}
                    // Without ANSI fewer texts are lost than it rejects, and the column's own examples tell which.
                    Expr::Cast { value, to, .. }
                        if (known.peek().is_none() || !rules.ansi) && of_column(value) && !is_interval =>
                    {
                        found.extend(self.rejected_cast(value, to, path, input));
                    }
                    _ if known.peek().is_some() => {
                        found.extend(known.filter_map(|(risk, table)| self.rejected(risk, table, input)));
                    }
                    _ if raises(rejection, rules)
                        && !self.is_lenient(site)
                        && !self.may_be_tried(site)
                        && (path.is_empty() || rejection == Rejection::Assertion)
                        && node.exists(&|below| {
                            self.tables.of(below).is_some_and(|table| table.source != Source::Dev)
                        })
                        && is_open(site, rejection, input, self.tables) =>
                    {
                        let is_countable = self.query.risks.contains_key(site);
                        let text = match (rejection, site.columns().first()) {
                            (Rejection::Assertion, _) => "raise_error".into(),
                            (Rejection::Date, Some(column)) => format!("the date pattern for {}", column.name),
                            _ => title(site),
                        };
                        let kind = HazardKind::Unchecked { expressions: vec![text], is_countable };
                        found.push(hazard(kind, Place::default(), None));
                    }
                    _ => {}
                }
            });
        }
        found
    }

    /// Some functions print whether they fail. Under ANSI, one that does not is a `try_` function.
    fn is_lenient(&self, site: &Expr) -> bool {
        let Expr::Call(name, arguments) = site else { return false };
        let is_false = |flag: &Expr| matches!(flag, Expr::Literal(text) if text == "false");
        self.query.dev_rules.ansi
            && match Rejection::of(site) {
                Some(Rejection::Range) => arguments.iter().any(is_false),
                _ => ["element_at", "gettimestamp"].contains(&name.as_str()) && arguments.last().is_some_and(is_false),
            }
    }

    fn may_be_tried(&self, site: &Expr) -> bool {
        lenient_twins(site).iter().any(|twin| self.query.tries.iter().any(|tried| tried == twin))
    }

    /// The place of the data set that a risk's scan reads.
    fn place_of(&self, risk: &Risk) -> Option<usize> {
        let mut place = None;
        self.query.plan.walk(&mut |node| {
            if matches!(node.operator(), Operator::Scan(scan) if scan.table.as_ref() == Some(&risk.computation.table)) {
                place = place.or(node.op.table);
            }
        });
        place
    }

    fn table_of(&self, risk: &Risk) -> Option<&Table> {
        self.tables.list.get(self.place_of(risk)?)
    }

    fn rejected(&self, risk: &Risk, table: &Table, input: &Relation) -> Option<Hazard> {
        let (rules, rejection) = (&self.query.rules, risk.rejection);
        let counts = counted(risk, table).filter(|counts| counts.rejected.0 > 0)?;
        let is_error = raises(rejection, rules);
        let is_moot = rejection == Rejection::Date && (rules.limits.reads_legacy_dates || self.is_lenient(&risk.site));
        // Dev met such rows and passed, so something that its plan does not print spares them.
        let dev = self.dev_tables.list.get(self.place_of(risk)?).filter(|dev| dev.counted && dev.cut_rows.is_none());
        let passed_in_dev = self.query.succeeded
            && raises(rejection, &self.query.dev_rules)
            && dev.and_then(|dev| counted(risk, dev)).is_some_and(|dev| dev.rejected.0 > 0);
        if passed_in_dev || is_moot || !is_error && !rejection.needs_ansi() {
            return None;
        }
        let share = counts.rejected.f64() / counts.rows.f64();
        let reaching = (input.rows() / (counts.rows.f64() * table.growth())).min(1.0);
        let count = counts.rejected.f64() * table.growth() * reaching;
        let is_narrowed = reaching < NARROWED_BELOW && (share > MIXED_COLUMN_SHARE || count < 1.0);
        let certainty = match () {
            _ if self.may_be_tried(&risk.site) => Certainty::MayBeTried,
            _ if risk.may_be_spared || counts.is_partial || is_narrowed => Certainty::MayBeSpared,
            _ => Certainty::Sure,
        };
        let (operator, subject) = match (&risk.site, rejection) {
            (Expr::Cast { to, .. }, _) => ("cast".to_owned(), format!("a cast to {to}")),
            (_, Rejection::Assertion) => ("raise_error".to_owned(), "an assertion".to_owned()),
            (site, _) => (self.stage.label.clone(), title(site)),
        };
        let kind = HazardKind::InvalidValue {
            rejection,
            subject,
            count: Rows::round(count.max(1.0)),
            examples: counts
                .examples
                .iter()
                .cloned()
                .chain(counts.patterns.iter().map(|row| format!("a row shaped like {row}")))
                .collect(),
            is_error,
            was_error_in_dev: raises(rejection, &self.query.dev_rules),
            certainty,
        };
        let (table, column) = (Some(table.name.clone()), Some(risk.computation.subjects().join(", ")));
        let place = Place { operator: Some(operator), table, column, ..self.place.clone() };
        Some(hazard(kind, place, (is_error && certainty == Certainty::Sure).then_some(FailureKind::InvalidValue)))
    }

    /// The largest group's sum, against its own type and any that it is cast to.
    fn overflowing_sums(&self, node: &Node, aggregate: &Aggregate) -> Option<Hazard> {
        let (input, rows) = (node.input(), node.output.grouping()?.largest().1);
        aggregate.functions.iter().find_map(|call| {
            let Expr::Call(name, arguments) = call else { return None };
            let value = match arguments.first().filter(|_| name == "sum" && arguments.len() == 1)? {
                Expr::Call(name, inner) if name == "unscaledvalue" => inner.first()?,
                other => other,
            };
            let (value, is_absolute) = match value {
                Expr::Call(name, inner) if name == "abs" => (inner.first()?, true),
                other => (other, false),
            };
            let column = evaluate(value, input);
            let (profile, origin) = (column.profile()?.0, column.origin()?);
            // Each stretch of ranks counts as its end nearer to zero, so that one outlier is not taken for many.
            let stretches = profile.quantiles.windows(2).map(|ends| ends[0].max(0.0) + ends[1].min(0.0));
            let mean = stretches.map(|value| if is_absolute { value.abs() } else { value }).sum::<f64>()
                / (profile.quantiles.len().max(2) - 1) as f64;
            let total = mean * rows * (1.0 - column.nulls);
            let mut types = vec![match column.data_type {
                DataType::Decimal { precision, scale } => {
                    DataType::Decimal { precision: (precision + 10).min(38), scale }
                }
                DataType::Float | DataType::Double => DataType::Double,
                _ => DataType::Long,
            }];
            aggregate.results.iter().for_each(|result| {
                result.walk(&mut |part| match part {
                    Expr::Cast { value, to, is_try: false } if is_or_wraps(value, call) => types.push(to.clone()),
                    _ => {}
                });
            });
            let too_narrow = types.into_iter().find(|data_type| total.abs() >= casts::limit_of(data_type))?;
            let (ansi, is_whole) = (self.query.rules.ansi, column.lineage.guards.is_empty());
            let kind = HazardKind::InvalidValue {
                rejection: Rejection::Overflow,
                subject: format!("{call} as {too_narrow}"),
                count: Rows(1),
                examples: vec![format!("a group of {} rows that add up to {total:.2e}", Rows::round(rows))],
                is_error: ansi,
                was_error_in_dev: self.query.dev_rules.ansi,
                certainty: if is_whole { Certainty::Sure } else { Certainty::MayBeSpared },
            };
            let (table, column) = (Some(origin.table.clone()), Some(origin.column.clone()));
            let place = Place { operator: Some("sum".into()), table, column, ..self.place.clone() };
            Some(hazard(kind, place, (ansi && is_whole).then_some(FailureKind::InvalidValue)))
        })
    }

    /// Lines that are no record, and fields that are not of their declared type.
    pub(super) fn malformed_records(&self, node: &Node, scan: &Scan) -> Option<Hazard> {
        let table = self.tables.of(node).filter(|_| ["csv", "json"].contains(&scan.format.as_str()))?;
        let profile = table.profile.as_ref().filter(|_| table.counted)?;
        // Dates are read by a format that the log does not hold.
        let mistyped =
            scan.schema.iter().filter(|field| ![DataType::Date, DataType::Timestamp].contains(&field.data_type));
        let mistyped = mistyped.filter_map(|field| {
            let failures = profile
                .column(&field.name)?
                .casts
                .iter()
                .find(|failures| Some(failures.to) == CastTarget::of(&field.data_type))?;
            (failures.count.0 > 0).then_some((&field.name, failures))
        });
        let worst = mistyped.max_by_key(|(_, failures)| failures.count);
        let count = profile.malformed.max(worst.map(|(_, failures)| failures.count))?;
        let kind = HazardKind::MalformedRecords {
            count: Rows::round(count.f64() * table.growth()),
            examples: worst.map(|(_, failures)| failures.shown()).unwrap_or_default(),
        };
        let column = worst.map(|(name, _)| name.clone());
        Some(hazard(kind, Place { table: Some(table.name.clone()), column, ..self.place.clone() }, None))
    }
}

/// `DecimalAggregates` puts a sum back into a decimal.
fn is_or_wraps(expr: &Expr, call: &Expr) -> bool {
    expr == call || matches!(expr, Expr::Call(name, inner) if name == "makedecimal" && inner.first() == Some(call))
}
