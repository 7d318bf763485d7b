//! A plan's keys and risky expressions, restated over the columns of one table so that a profile can compute them.

use std::collections::HashMap;

use super::reach::{Reach, within};
use super::rejection::{Guard, Rejection, walk_rejecting};
use crate::expr::{Attribute, DataType, Expr};
use crate::plan::{Exchange, Join, JoinKind, Operator, Partitioning, PlanNode, PythonKind, Scan};
use crate::profile::ComputedProfile;

/// These bound the time that a generated plan takes. What passes them is left unmeasured.
const MOST_PARTS: usize = 200;
const MOST_CONDITIONS: usize = 32;

/// An expression over one table's columns, and the rows that it meets.
#[derive(Clone, Debug, PartialEq)]
pub struct Computation {
    /// The table.
    pub table: String,
    /// The expression. A struct's field is a column with a dotted name.
    pub expr: Expr,
    /// What the rows have met before its operator.
    pub filters: Vec<Expr>,
    /// What they must meet within its operator.
    pub guards: Vec<Expr>,
    /// Whether its values are wanted, rather than the rows that it rejects.
    pub is_key: bool,
}

/// An expression that may raise an error.
#[derive(Clone, Debug)]
pub struct Risk {
    /// The expression, as the plan has it.
    pub site: Expr,
    /// What it may reject.
    pub rejection: Rejection,
    /// What a profile can count of it.
    pub computation: Computation,
    /// Whether a condition that no profile of this table can apply may remove the very rows that it rejects.
    pub may_be_spared: bool,
}

/// What one plan computes from its tables.
#[derive(Default)]
pub struct Computations {
    /// The keys that are not plain columns, and the conditions that are not plain comparisons.
    pub keys: Vec<Computation>,
    /// The risks that a profile can settle.
    pub risks: Vec<Risk>,
    scans: usize,
}

/// The rows of one scan, on their way up a plan.
struct Read {
    table: String,
    filters: Vec<Expr>,
    /// The columns that joins have matched, and whether a filter could not be restated.
    joined_by: Vec<String>,
    has_unknown_filter: bool,
    /// Whether an outer join has added rows that are not the table's.
    is_padded: bool,
}

/// What an operator gives.
#[derive(Default)]
struct Flow {
    /// By expression id: the column's name, its scan, and its formula.
    columns: HashMap<u64, (String, usize, Expr)>,
    reads: HashMap<usize, Read>,
    /// The columns that number the rows of a window.
    ranks: Vec<u64>,
}

fn column(name: String) -> Expr {
    Expr::Column(Attribute { name, id: 0, is_long: false })
}

impl Computation {
    /// Its entry in a profile, with nothing counted yet.
    pub fn blank(&self) -> ComputedProfile {
        let texts = |conditions: &[Expr]| conditions.iter().map(Expr::to_string).collect();
        ComputedProfile {
            expression: self.expr.to_string(),
            filters: texts(&self.filters),
            guards: texts(&self.guards),
            ..ComputedProfile::default()
        }
    }

    /// The columns that decide its result: its own, or else those of its nearest guard.
    pub fn subjects(&self) -> Vec<&str> {
        let own = Some(self.expr.columns()).filter(|columns| !columns.is_empty());
        let mut names: Vec<&str> = Vec::new();
        for column in own.or(self.guards.last().map(Expr::columns)).unwrap_or_default() {
            names.extend((!names.contains(&&*column.name)).then_some(&*column.name));
        }
        names
    }
}

impl Flow {
    /// `expr` over its scan's own columns, if it reads no other scan than `scan`, which it fills in.
    fn restate(&self, expr: &Expr, scan: &mut Option<usize>) -> Option<Expr> {
        Some(match expr {
            Expr::Column(attribute) => {
                let (_, own, formula) = self.columns.get(&attribute.id)?;
                (*scan.get_or_insert(*own) == *own).then(|| formula.clone())?
            }
            Expr::Literal(_) => expr.clone(),
            Expr::Alias(value, _) => self.restate(value, scan)?,
            Expr::Cast { value, to, is_try } => {
                Expr::Cast { value: Box::new(self.restate(value, scan)?), to: to.clone(), is_try: *is_try }
            }
            // Its message changes nothing.
            Expr::Call(name, _) if name == "raise_error" => Expr::Call(name.clone(), Vec::new()),
            Expr::Call(name, arguments) => {
                let arguments: Vec<Expr> =
                    arguments.iter().map(|part| self.restate(part, scan)).collect::<Option<_>>()?;
                match &arguments[..] {
                    [Expr::Column(parent), field] if name == "." => column(format!("{}.{field}", parent.name)),
                    _ => Expr::Call(name.clone(), arguments),
                }
            }
            Expr::Unparsed(..) => return None,
        })
    }

    fn formula(&self, expr: &Expr) -> Option<(usize, Expr)> {
        let (mut scan, mut parts) = (None, 0);
        let formula = self.restate(expr, &mut scan)?;
        formula.walk(&mut |_| parts += 1);
        Some((scan?, formula)).filter(|_| parts <= MOST_PARTS)
    }

    fn filter(&mut self, condition: &Expr) {
        for part in condition.conjuncts() {
            // A rank picks among repeats whatever their values, so it spares a bad one only by chance.
            if matches!(&part.columns()[..], [only] if self.ranks.contains(&only.id)) {
                continue;
            }
            match self.formula(part).and_then(|(scan, formula)| Some((self.reads.get_mut(&scan)?, formula))) {
                Some((read, formula)) if read.filters.len() < MOST_CONDITIONS => read.filters.push(formula),
                _ => self.reads.values_mut().for_each(|read| read.has_unknown_filter = true),
            }
        }
    }

    fn join(&mut self, join: &Join, left: &[usize]) {
        let keeps =
            [JoinKind::LeftOuter, JoinKind::RightOuter].map(|kind| [kind, JoinKind::FullOuter].contains(&join.kind));
        let tested = join.left_keys.iter().chain(&join.right_keys).chain(&join.condition).flat_map(Expr::columns);
        let tested: Vec<_> = tested.filter_map(|column| self.columns.get(&column.id)).collect();
        for (scan, read) in &mut self.reads {
            let side = usize::from(!left.contains(scan));
            read.is_padded |= keeps[1 - side];
            let own = tested.iter().filter(|(_, own, _)| own == scan && !keeps[side]);
            read.joined_by.extend(own.flat_map(|(.., formula)| formula.columns()).map(|column| column.name.clone()));
        }
    }

    fn define(&mut self, list: &[Expr]) {
        for expr in list {
            if let (Expr::Alias(_, name), Some((scan, formula))) = (expr, self.formula(expr)) {
                self.columns.insert(name.id, (name.name.clone(), scan, formula));
            }
        }
    }

    /// A reused or cached plan gives its columns under new ids, and the same names.
    fn renumber(&mut self, output: &[Attribute]) {
        let by_name = |column: &Attribute| {
            let mut named = self.columns.values().filter(|(name, ..)| *name == column.name);
            let only = named.next().filter(|_| named.next().is_none());
            Some((column.id, self.columns.get(&column.id).or(only)?.clone()))
        };
        self.columns = output.iter().filter_map(by_name).collect();
    }

    fn risk(&self, site: &Expr, rejection: Rejection, path: &[Guard]) -> Option<Risk> {
        let (mut scan, mut may_be_spared) = (None, path.len() > MOST_CONDITIONS);
        let stand_in = Reach::of(site).map(|(reach, _)| reach.stand_in(site));
        let expr = match (self.restate(stand_in.as_ref().map_or(Some(site), Option::as_ref)?, &mut scan), site) {
            (Some(expr), _) => expr,
            // Whatever is divided, a zero divides it badly.
            (None, Expr::Call(name, parts)) if rejection == Rejection::DivisionByZero => {
                let (own, divisor) = self.formula(&parts[1])?;
                scan = Some(own);
                Expr::Call(name.clone(), vec![Expr::Literal("1".into()), divisor])
            }
            _ => return None,
        };
        let mut guards = Vec::new();
        for guard in path.iter().rev().take(MOST_CONDITIONS) {
            match self.restate(&guard.condition(), &mut scan) {
                Some(condition) => guards.insert(0, condition),
                // It rejects every row that reaches it.
                None if rejection == Rejection::Assertion => return None,
                None => may_be_spared = true,
            }
        }
        let read = self.reads.get(&scan?)?;
        let (table, filters) = (read.table.clone(), read.filters.clone());
        let computation = Computation { table, expr, filters, guards, is_key: false };
        may_be_spared |= read.has_unknown_filter
            || computation.subjects().iter().any(|name| read.joined_by.iter().any(|joined| joined == name));
        Some(Risk { site: site.clone(), rejection, computation, may_be_spared })
    }

    /// For each date or time that the plan parses. Which of them a write gets, only its estimate knows.
    fn parsed_dates(&self) -> Vec<Risk> {
        let mut columns = Vec::from_iter(&self.columns);
        columns.sort_by_key(|(id, _)| **id);
        let risk = |(id, (name, _, formula)): (&u64, &(String, usize, Expr))| {
            let is_time = match formula {
                Expr::Cast { to: to @ (DataType::Date | DataType::Timestamp), .. } => *to == DataType::Timestamp,
                Expr::Call(name, _) if name == "gettimestamp" => true,
                _ => return None,
            };
            let site = Expr::Column(Attribute { name: name.clone(), id: *id, is_long: false });
            let check = within(&site, Rejection::FIRST_SAFE_DATE_AND_TIME[usize::from(is_time)], i64::MAX)?;
            Some(Risk { site, ..self.risk(&check, Rejection::AncientDate, &[])? })
        };
        columns.into_iter().filter_map(risk).collect()
    }

    fn key(&self, key: &Expr) -> Option<Computation> {
        let (scan, expr) = self.formula(key)?;
        let read = self.reads.get(&scan).filter(|read| !read.is_padded && !keeps_values(&expr))?;
        Some(Computation {
            table: read.table.clone(),
            expr,
            filters: read.filters.clone(),
            guards: Vec::new(),
            is_key: true,
        })
    }
}

/// The id of the column that a window's function gives, if that is a rank.
fn rank(function: &Expr) -> Option<u64> {
    let Expr::Alias(call, name) = function else { return None };
    let mut ranks = false;
    call.walk(&mut |part| {
        ranks |= matches!(part, Expr::Call(name, _) if ["row_number", "rank", "dense_rank"].contains(&name.as_str()));
    });
    ranks.then_some(name.id)
}

/// Whether a column's own profile tells what the condition keeps.
fn is_plain(condition: &Expr) -> bool {
    let Expr::Call(name, parts) = condition else { return true };
    let compares = ["isnull", "isnotnull", "=", "<=>", "<", "<=", ">", ">=", "in"].contains(&name.as_str());
    let is_text_bound = name.contains(['<', '>'])
        && parts.iter().any(
            |part| matches!(part, Expr::Literal(text) if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-')),
        );
    compares && !is_text_bound && parts.iter().all(|part| matches!(part, Expr::Column(_) | Expr::Literal(_)))
}

/// Whether a column's own profile describes it.
fn keeps_values(expr: &Expr) -> bool {
    match expr {
        Expr::Column(_) => true,
        Expr::Cast { value, to: DataType::Long | DataType::String, .. } => keeps_values(value),
        Expr::Call(name, parts) if name == "knownfloatingpointnormalized" || name == "normalizenanandzero" => {
            parts.iter().all(keeps_values)
        }
        _ => false,
    }
}

impl Computations {
    /// Of a plan, with its subqueries.
    pub fn of(plan: &PlanNode) -> Computations {
        let mut found = Computations::default();
        found.visit(plan);
        found
    }

    fn scan(&mut self, scan: &Scan) -> Flow {
        let Some(table) = scan.table.clone().filter(|_| !scan.is_metadata) else { return Flow::default() };
        self.scans += 1;
        let read =
            Read { table, filters: Vec::new(), joined_by: Vec::new(), has_unknown_filter: false, is_padded: false };
        let entry = |own: &Attribute| (own.id, (own.name.clone(), self.scans, column(own.name.clone())));
        let columns = scan.output.iter().map(entry).collect();
        let mut flow = Flow { columns, reads: [(self.scans, read)].into(), ranks: Vec::new() };
        // Dynamic pruning removes only what its join would.
        scan.static_filters().for_each(|filter| flow.filter(filter));
        flow
    }

    fn visit(&mut self, node: &PlanNode) -> Flow {
        let (mut flow, mut left) = (Flow::default(), Vec::new());
        for (place, child) in node.children.iter().enumerate() {
            let given = self.visit(child);
            if child.operator != Operator::Subquery {
                left.extend(given.reads.keys().filter(|_| place == 0));
                flow.columns.extend(given.columns);
                flow.reads.extend(given.reads);
                flow.ranks.extend(given.ranks);
            }
        }
        for expr in node.operator.evaluated() {
            walk_rejecting(expr, &mut |site, rejection, path| self.add_risk(flow.risk(site, rejection, path)));
        }
        let keys = match &node.operator {
            Operator::Join(join) => join.left_keys.iter().chain(&join.right_keys).collect(),
            Operator::Aggregate(aggregate) => aggregate.keys.iter().collect(),
            Operator::Exchange(Exchange { partitioning: Partitioning::Hash(keys), .. })
            | Operator::Window { partition: keys, .. }
            | Operator::Sort { keys, .. } => keys.iter().collect(),
            // As a key, a condition shows the share of rows that it keeps.
            Operator::Filter(condition) => condition.conjuncts().into_iter().filter(|part| !is_plain(part)).collect(),
            _ => Vec::new(),
        };
        self.keys.extend(keys.into_iter().filter_map(|key| flow.key(key)));
        match &node.operator {
            Operator::Scan(scan) => return self.scan(scan),
            Operator::Filter(condition) => flow.filter(condition),
            Operator::Project(list) => flow.define(list),
            Operator::Write(write) if ["parquet", "delta"].contains(&write.format.as_str()) => {
                self.risks.extend(flow.parsed_dates())
            }
            Operator::Window { functions, .. } => flow.ranks.extend(functions.iter().filter_map(rank)),
            Operator::Join(join) => flow.join(join, &left),
            Operator::CachedScan(output) | Operator::Reused(output) if !output.is_empty() => flow.renumber(output),
            // These give rows of their own.
            Operator::Aggregate(_)
            | Operator::Expand { .. }
            | Operator::Union
            | Operator::Python { kind: PythonKind::Map | PythonKind::Grouped, .. }
            | Operator::JvmCode
            | Operator::Unknown => return Flow::default(),
            _ => {}
        }
        flow
    }

    fn add_risk(&mut self, risk: Option<Risk>) {
        let Some(risk) = risk else { return };
        if let (Rejection::Date, Expr::Call(name, arguments)) = (risk.rejection, &risk.computation.expr)
            && name != "make_date"
        {
            let expr = Expr::Call(Rejection::LEGACY_PARSER.into(), arguments.clone());
            let computation = Computation { expr, ..risk.computation.clone() };
            self.risks.push(Risk { rejection: Rejection::LegacyDate, computation, ..risk.clone() });
        }
        self.risks.push(risk);
    }
}
