//! A plan without its text constants is still the same plan.

use std::collections::BTreeSet;

use foreshock_log::{conceal_plans, parse_operator};
use foreshock_types::Expr;
use serde_json::{Value, json};

use crate::common::*;

fn texts(info: &Value, found: &mut Vec<String>) {
    found.extend(
        info["simpleString"].as_str().filter(|text| !text.contains('\n') && !text.contains("..., ")).map(str::to_owned),
    );
    info["children"].as_array().into_iter().flatten().for_each(|child| texts(child, found));
}

/// Its expressions as they are shown, with its kind and the ids of its columns.
fn meaning(text: &str) -> String {
    let mut operator = parse_operator(text, "").operator;
    let shown = |expr: &Expr| {
        let ids: Vec<u64> = expr.columns().iter().map(|column| column.id).collect();
        format!("{} {ids:?}", Expr::Call("shown".into(), vec![expr.clone()]))
    };
    let expressions: Vec<String> = operator.expressions_mut().into_iter().map(|expr| shown(expr)).collect();
    format!("{:?} {expressions:?}", std::mem::discriminant(&operator))
}

#[test]
fn every_recorded_operator_reads_the_same_without_its_constants() {
    let corpus = std::fs::read_dir(corpus("")).unwrap().map(|entry| entry.unwrap().path());
    let logs =
        corpus.filter(|log| log.to_string_lossy().ends_with("-10k.zstd") || log.to_string_lossy().ends_with("2.zstd"));
    let (mut changed, mut differing) = (0, BTreeSet::new());
    for log in logs.chain([FORMATTED, EXTENDED].map(recording)) {
        for line in text(&log).lines().filter(|line| line.contains("SQLExecutionStart")) {
            let mut before = Vec::new();
            texts(&serde_json::from_str::<Value>(line).unwrap()["sparkPlanInfo"], &mut before);
            let mut file = json!({ "queries": [{ "explain": before.join("\n+- ") }] });
            conceal_plans(&mut file);
            let after = file["queries"][0]["explain"].as_str().unwrap().split("\n+- ");
            for (before, after) in before.iter().zip(after).filter(|(before, after)| before != after) {
                changed += 1;
                differing.extend(
                    (meaning(before) != meaning(after))
                        .then(|| format!("{before}\n{after}\n{}\n{}\n", meaning(before), meaning(after))),
                );
            }
        }
    }
    assert!(changed > 20 && differing.is_empty(), "{changed} changed:\n{}", Vec::from_iter(differing).join("\n"));
}
