use proptest::prelude::*;

use super::*;
use crate::{Attribute, Expr};

fn is_column(name: &str) -> bool {
    ["email", "amount"].contains(&name)
}

/// `template` has `{}` where the constant stands.
#[track_caller]
fn assert_hides(template: &str, secret: &str) {
    let hidden = in_operator(&template.replace("{}", secret), &is_column);
    assert_eq!(hidden, template.replace("{}", &Hidden::of(secret).to_string()));
    assert_eq!(in_operator(&hidden, &is_column), hidden);
}

#[test]
fn a_constant_is_hidden_wherever_a_plan_prints_it() {
    let templates = [
        "Filter (isnotnull(email#1) AND NOT (email#1 = {})), Statistics(sizeInBytes=74.1 KiB)",
        "Filter ({} = lower(email#1))",
        "Filter email#1 IN ({},{})",
        "Filter email#1 INSET {}, {}, Statistics(sizeInBytes=1.0 B)",
        "Filter (email#1 INSET {}, {} AND (amount#2 > 5))",
        "Filter email#1 LIKE {}",
        "Filter RLIKE(email#1, {})",
        "Filter CASE WHEN (amount#2 > 5) THEN {} ELSE {} END",
        "Project [if ((amount#2 > 5)) {} else {} AS kind#3, {} AS source#4]",
        "+- Project [concat(email#1, {}) AS salted#2, if ((amount#2 > 5)) {} else {} AS kind#3, {} AS source#4]",
        "HashAggregate(keys=[{} AS source#4, if ((amount#2 > 5)) {} else {}], functions=[])",
        "Project [sha2(cast(concat(email#1, {}) as binary), 256) AS sha2(concat(email, {}), 256)#12]",
        "Project [tags#4[{}] AS tag#5, named_struct(label, {}) AS pair#6]",
        "HashAggregate(keys=[], functions=[sum(amount#2) FILTER (WHERE (email#1 = {}))], output=[n#9L])",
        "SortMergeJoin [a#1], [a#2], Inner, Contains(email#1, {})",
        "FileScan csv [email#1] DataFilters: [(email#1 = {})], Location: InMemoryFileIndex(1 paths)[file:/a/b], \
         PushedFilters: [IsNotNull(other), Not(EqualTo(other,{}))], ReadSchema: struct<email:string>",
        "BatchScan lake.db.t[email#1] lake.db.t (branch=null) [filters=email = '{}', groupedBy=]",
    ];
    for template in templates {
        for secret in ["ann@example.com", "Inner", "Room 101", "0x504C414E", "007", "Ünal"] {
            assert_hides(template, secret);
        }
    }
    for secret in ["Smith, John", "Rock AND Roll", "(555) 123-4567", "4111111111111111", "Order #12", "a - b"] {
        assert_hides("Filter (email#1 = {})", secret);
    }
}

#[test]
fn numbers_dates_formats_and_sparks_own_words_stay() {
    let plans = [
        "Filter (((ts#1 >= 2025-03-18 00:00:00) AND (ts#1 < 1742256000000000)) AND (day#2 = 20250318))",
        r"Filter (RLIKE(amount#2, ^[0-9]+(\.\d{1,2})?$) AND isnotnull(split(amount#2, [,;], -1)[0]))",
        "Project [gettimestamp(at#1, yyyy-MM-dd'T'HH:mm:ss, TimestampType, Some(Etc/UTC), true) AS at#2]",
        "Project [cast(a#1 as decimal(12,2)) AS a#2, date_trunc(MONTH, ts#1, Some(UTC)) AS month#3, s#4.name AS n#5]",
        "Project [get_json_object(j#1, $.user.id) AS id#2, concat_ws(-, a#1, b#2) AS c#3, ... 3 more fields]",
        "TakeOrderedAndProject(limit=100, orderBy=[sum(amount)#3 DESC NULLS LAST], output=[sum(amount)#3])",
        "Window [rank(a#1) windowspecdefinition(b#2, specifiedwindowframe(RowFrame, unboundedpreceding$(), 1)) AS r#3]",
        "Scan hive db.t [a#1], HiveTableRelation [`db`.`t`, org.apache.LazySimpleSerDe, Data Cols: [a#1]]",
        "BroadcastHashJoin [a#1], [a#2], LeftOuter, BuildRight, false",
    ];
    for plan in plans {
        assert_eq!(in_operator(plan, &is_column), plan);
    }
}

#[test]
fn one_number_has_one_fingerprint() {
    // SELECT crc32('ABC'), from Spark's manual.
    assert_eq!(fingerprint("ABC"), 2_743_272_264);
    assert!(["500.00", "500.0", "5.0E2"].iter().all(|text| fingerprint(text) == fingerprint("500")));
    assert_ne!(fingerprint("500"), fingerprint("5"));
    assert_eq!(fingerprint(&Hidden::of("ann").to_string()), fingerprint("ann"));
}

#[test]
fn descriptions_lose_their_strings_and_addresses() {
    let hidden = Hidden::of("ann@example.com");
    assert_eq!(in_description("export for ann@example.com"), format!("export for {hidden}"));
    assert_eq!(
        in_description("select 1 where a='ann@example.com' and b = \"ann@example.com\" and day = '2025-03-01'"),
        format!("select 1 where a='{hidden}' and b = \"{hidden}\" and day = '2025-03-01'")
    );
    assert!(
        !in_description("select 1 where name = 'O''Brien' or name = 'O\\'Brien' or name = 'Brien...").contains("Brien")
    );
    let plain = "Ann's load of abfss://logs@lake.dfs.core.windows.net/a";
    assert_eq!(in_description(plain), plain);
    assert_eq!(pattern("N/A 12,5 €é"), "A/A 99,9 ?a");
}

fn expression() -> impl Strategy<Value = Expr> {
    let column = |name: &str| Expr::Column(Attribute { name: name.into(), id: 0, is_long: false });
    let leaf =
        prop_oneof![Just(column("email")), "Z[a-z@. ]{0,8}z|[1-9][0-9]{0,12}|2025-03-01|null".prop_map(Expr::Literal),];
    leaf.prop_recursive(4, 16, 3, |part| {
        ("=|<|and|or|like|in|concat|case|rlike", part.clone(), part)
            .prop_map(|(name, a, b)| Expr::Call(name, vec![a, b]))
    })
}

fn in_clear(expr: &Expr) -> String {
    match expr {
        Expr::Call(name, parts) if ["in", "concat", "case", "rlike"].contains(&name.as_str()) => {
            format!("{name}({}, {})", in_clear(&parts[0]), in_clear(&parts[1]))
        }
        Expr::Call(name, parts) => format!("({} {name} {})", in_clear(&parts[0]), in_clear(&parts[1])),
        leaf => leaf.to_string(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_stored_condition_becomes_what_its_expression_prints(expr in expression()) {
        prop_assume!(matches!(expr, Expr::Call(..)));
        prop_assert_eq!(in_expression(&in_clear(&expr), &is_column), expr.to_string());
    }

    #[test]
    fn no_text_makes_it_panic(text in r"([()\[\]é#1,'\\ ]| = | IN |if \(| END|NOT |cast| as ){0,30}") {
        in_operator(&text, &is_column);
        in_expression(&text, &is_column);
        in_description(&text);
    }
}
