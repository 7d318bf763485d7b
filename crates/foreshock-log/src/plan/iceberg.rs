//! Reads what an Iceberg scan prints of its filters and its purpose.

use foreshock_types::plan::{Role, Scan};
use foreshock_types::{Attribute, Expr};

use super::expr;
use super::text::split;

/// The column that names each row's file, by which a copy-on-write command keeps the files that hold a match.
const FILE: &str = "_file";

/// `rest` is as in `IcebergScan(table=t, filters=id > 5, day IS NOT NULL, groupedBy=) RuntimeFilters: []`.
pub fn describe(scan: &mut Scan, rest: &str) {
    let pushed = rest.split_once("[filters=").or(rest.split_once(" filters=")).map_or("", |(_, pushed)| pushed);
    let end = [", runtimeFilters=", ", groupedBy=", "] RuntimeFilters"].iter().filter_map(|next| pushed.find(next));
    let conditions = split(&pushed[..end.min().unwrap_or(0)], ", ");
    scan.file_filters = conditions.into_iter().filter_map(|text| condition(text, &scan.output)).collect();
    let runtime = rest.rsplit_once("RuntimeFilters: ").map(|(_, list)| expr::list(list)).unwrap_or_default();
    let prunes = |filter: &Expr| filter.columns().first().is_some_and(|column| column.name != FILE);
    scan.partition_filters = runtime.into_iter().filter(prunes).collect();
    // Only rewrites stage their files. Before Iceberg 1.4 the class was `SparkFilesScan`.
    if rest.contains("StagedScan") || rest.contains("FilesScan") {
        scan.role = Some(Role::Compact);
    }
}

/// One condition as `Spark3Util.describe` prints it. A test for null skips next to nothing, and is left out.
fn condition(text: &str, output: &[Attribute]) -> Option<Expr> {
    if let Some(inner) = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')) {
        let joined = |(word, name): (&str, &str)| {
            let parts = Some(split(inner, word)).filter(|parts| parts.len() == 2)?;
            let parts = parts.into_iter().map(|part| comparison(part, output).unwrap_or_else(|| unknown(part)));
            Some(Expr::Call(name.to_owned(), parts.collect()))
        };
        return [(" OR ", "or"), (" AND ", "and")].into_iter().find_map(joined).or(Some(unknown(text)));
    }
    (!text.ends_with(" IS NOT NULL")).then(|| comparison(text, output).unwrap_or_else(|| unknown(text)))
}

fn unknown(text: &str) -> Expr {
    Expr::Unparsed(super::shorten(text, 200), Vec::new())
}

fn comparison(text: &str, output: &[Attribute]) -> Option<Expr> {
    let (name, rest) = text.split_once(' ').filter(|(name, _)| !name.contains('('))?;
    let (operator, constants) = rest.split_once(' ')?;
    let constants = match operator {
        "IN" => split(constants.strip_prefix('(')?.strip_suffix(')')?, ", "),
        "=" | "<" | "<=" | ">" | ">=" => vec![constants],
        _ => return None,
    };
    let own = output.iter().find(|column| column.name.eq_ignore_ascii_case(name)).cloned();
    let column = own.unwrap_or(Attribute { name: name.to_owned(), id: 0, is_long: false });
    let constants = constants.into_iter().map(|constant| Expr::Literal(constant.trim_matches('\'').to_owned()));
    Some(Expr::Call(operator.to_lowercase(), std::iter::once(Expr::Column(column)).chain(constants).collect()))
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use crate::plan::parse_operator;

    fn filters(rest: &str) -> Vec<String> {
        let Operator::Scan(scan) = parse_operator(&format!("BatchScan c.db.t[id#1L] {rest}"), "").operator else {
            panic!("no scan")
        };
        scan.file_filters.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn filters_are_read_in_the_old_form_and_the_new() {
        let new = "IcebergScan(table=c.db.t, branch=null, filters=id IS NOT NULL, id >= 100, land = 'US', \
                   runtimeFilters=, groupedBy=) RuntimeFilters: []";
        let old = "c.db.t (branch=null) [filters=id >= 100, land = 'US', groupedBy=] RuntimeFilters: []";
        assert_eq!(filters(new), ["(id >= 100)", "(land = hidden_2_7477bba0)"]);
        assert_eq!(filters(old), filters(new));
        assert!(filters("IcebergScan(table=c.db.t, filters=, groupedBy=) RuntimeFilters: []").is_empty());
    }
}
