//! A JSON object may be a map, whose keys are values. They would be in the names and the types of columns.

use std::collections::HashSet;
use std::sync::LazyLock;

use foreshock_types::TableProfile;
use foreshock_types::conceal::Hidden;
use regex::{Captures, Regex};

use super::{FEW_ROWS, MOST_CATEGORIES};

/// A field in a type such as `struct<a:int,b:string>`.
static FIELD: LazyLock<Regex> = LazyLock::new(|| Regex::new("([<,])([^<>,:]+):").expect("it is valid"));
static PERSONAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r".@.|([0-9][ -]?){9}").expect("it is valid"));

/// Hides each key that looks like an address or an id, and the rare keys of an object that has very many.
pub fn hide(table: &mut TableProfile) {
    let common = table.columns.iter().filter(|column| (table.rows - column.nulls).f64() >= FEW_ROWS);
    let common: HashSet<&str> =
        common.flat_map(|column| column.name.match_indices('.').map(|(dot, _)| &column.name[dot + 1..])).collect();
    let mut hidden = HashSet::new();
    for data_type in table.columns.iter().map(|column| &column.data_type).chain(&table.unmeasured_types) {
        let keys: Vec<String> = FIELD.captures_iter(data_type).map(|found| found[2].to_owned()).collect();
        let is_map = keys.len() as u64 > MOST_CATEGORIES;
        hidden.extend(keys.into_iter().filter(|key| PERSONAL.is_match(key) || is_map && !common.contains(&**key)));
    }
    let in_type = |text: &mut String| {
        let field = |found: &Captures| match hidden.contains(&found[2]) {
            true => format!("{}{}:", &found[1], Hidden::of(&found[2])),
            false => found[0].to_owned(),
        };
        *text = FIELD.replace_all(text, field).into_owned();
    };
    table.unmeasured_types.iter_mut().for_each(in_type);
    for column in table.filtered.iter_mut().flat_map(|view| &mut view.columns).chain(&mut table.columns) {
        column.conflicting_types.iter_mut().chain([&mut column.data_type]).for_each(in_type);
        column.name = in_name(&column.name, &hidden);
    }
}

/// A key may hold dots itself.
fn in_name(name: &str, hidden: &HashSet<String>) -> String {
    let Some((head, rest)) = name.split_once('.') else { return name.to_owned() };
    let mut ends = rest.match_indices('.').map(|(dot, _)| dot).chain([rest.len()]).rev();
    match ends.find(|end| hidden.contains(&rest[..*end])) {
        Some(end) => format!("{head}.{}{}", Hidden::of(&rest[..end]), in_name(&rest[end..], hidden)),
        None => format!("{head}.{}", in_name(rest, hidden)),
    }
}
