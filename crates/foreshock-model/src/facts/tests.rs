use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn premise(column: &str) -> Rc<Premise> {
    Rc::new(Premise { table: "shops".into(), columns: vec![column.into()], seen: Seen::Dev })
}

#[test]
fn a_tables_key_counts_only_once_its_nulls_are_gone() {
    let mut facts = Facts::at_most(Bound::of(100.0, ""));
    let id = facts.fresh();
    facts.add_repeats(&[id], 1.0, Some(premise("id")));
    assert!(!facts.is_key(&[id]));
    facts.exclude_nulls(&[id]);
    assert!(facts.is_key(&[id]));
}

#[test]
fn a_bound_names_the_premises_that_it_needs_and_no_others() {
    let mut facts = Facts::at_most(Bound::of(100.0, ""));
    let [id, city] = [(); 2].map(|()| facts.fresh());
    facts.add_repeats(&[id], 1.0, Some(premise("id")));
    facts.add_repeats(&[city], 7.0, Some(premise("city")));
    facts.exclude_nulls(&[id, city]);
    let of_city = facts.most_rows_a_value(&[city]);
    assert_eq!((of_city.most, of_city.rests_on), (7.0, vec![premise("city")]));
    assert_eq!(facts.most_groups(&[id]).rests_on, []);
}

#[test]
fn padding_undoes_a_constant() {
    let mut facts = Facts::at_most(Bound::of(100.0, ""));
    let year = facts.fresh();
    facts.depend(&[], year);
    assert_eq!(facts.most_groups(&[year]).most, 1.0);
    assert!(facts.padded().most_groups(&[year]).most > 1.0);
}

#[test]
fn one_row_that_fixes_all_beats_many_small_columns() {
    let mut shops = Facts::at_most(Bound::of(50.0, ""));
    let columns = [(); 3].map(|()| shops.fresh());
    columns.iter().for_each(|var| shops.limit(*var, Bound::of(10.0, "")));
    let (sold, _) = shops.copied(1e6);
    assert_eq!([1, 3].map(|count| sold.most_groups(&columns[..count]).most), [10.0, 50.0]);
}

fn combinations(rows: &[[u8; 4]], columns: &[usize]) -> std::collections::HashMap<Vec<u8>, usize> {
    let mut counts = HashMap::new();
    rows.iter().for_each(|row| *counts.entry(columns.iter().map(|at| row[*at]).collect()).or_default() += 1);
    counts
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_follows_from_true_facts_is_true(rows in prop::collection::vec([0..2u8, 0..3u8, 0..5u8, 0..9u8], 1..12)) {
        let sets: Vec<Vec<usize>> = (0..16).map(|bits| (0..4).filter(|at| bits >> at & 1 == 1).collect()).collect();
        let mut facts = Facts::at_most(Bound::of(rows.len() as f64, ""));
        let vars = [(); 4].map(|()| facts.fresh());
        facts.exclude_nulls(&vars);
        let of = |set: &[usize]| Vec::from_iter(set.iter().map(|at| vars[*at]));
        for (at, var) in vars.into_iter().enumerate() {
            let values = combinations(&rows, &[at]);
            facts.limit(var, Bound::of(values.len() as f64, ""));
            facts.add_repeats(&[var], *values.values().max().unwrap() as f64, None);
            for set in sets.iter().filter(|set| set.len() <= 2) {
                if combinations(&rows, set).len() == combinations(&rows, &[&set[..], &[at]].concat()).len() {
                    facts.depend(&of(set), var);
                }
            }
        }
        for set in &sets {
            let groups = combinations(&rows, set);
            prop_assert!(groups.len() as f64 <= facts.most_groups(&of(set)).most);
            prop_assert!(*groups.values().max().unwrap() as f64 <= facts.most_rows_a_value(&of(set)).most);
        }
    }
}
