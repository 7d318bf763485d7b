//! Stated cases for each rule of columns, keys, rows and their bytes in files.

use std::rc::Rc;

use foreshock_types::DataType;

use super::storage::{encoded_bytes, has_dictionary};
use super::{Column, Entity, Figure, Fit, Grouping, Key, Keys, Relation, guessed_exponent, number};

/// A fact's own column.
fn drawing_on(values: f64) -> Column {
    let plain = Column::unknown(DataType::Long, Entity::rows_of(1));
    Column { population: Figure::measured(values, ""), domain: values, ..plain }
}

fn hot(column: Column, share: f64) -> Column {
    Column { hot: Rc::new([(Key::of("7"), share)]), ..column }
}

fn keys<const N: usize>(columns: [Column; N]) -> Keys {
    Keys::new(columns.map(Rc::new).to_vec())
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 0.02, "{found} is not near {expected}");
}

#[test]
fn as_many_draws_as_values_show_63_percent_of_them() {
    let column = drawing_on(1e4);
    [(10.0, 10.0), (1e4, 6321.0), (1e7, 1e4)]
        .into_iter()
        .for_each(|(rows, seen)| assert_near(column.distinct_among(rows), seen));
}

#[test]
fn hot_values_and_nulls_hold_rows_that_draw_no_other_value() {
    let column = Column { nulls: 0.4, ..hot(drawing_on(1e9), 0.5) };
    assert_near(column.ordinary_share(), 0.1);
    assert_near(column.distinct_among(1000.0), 101.0);
    assert_eq!(Vec::from_iter(column.heavy()), [(Key::of("7"), 0.5), (Key::null(), 0.4)]);
}

#[test]
fn a_count_of_values_gives_back_the_population_that_shows_it() {
    let mut column = drawing_on(1.0);
    column.show(6321.0, 1e4);
    assert_near(column.population.value, 1e4);
}

#[test]
fn codes_and_dates_stay_as_rows_grow_and_ids_multiply() {
    let cases = [(DataType::String, 100.0), (DataType::Date, 1e3), (DataType::Long, 10.0), (DataType::Long, 1e3)];
    assert_eq!(cases.map(|(kind, values)| guessed_exponent(&kind, values)), [0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn constants_are_counted_as_profiles_count_them() {
    assert_eq!(number("1970-01-11", &DataType::Date), Some(10.0));
    assert_eq!(number("1970-01-01 00:00:01", &DataType::Timestamp), Some(1e6));
    assert_eq!(number("ten", &DataType::Int), None);
}

#[test]
fn independent_columns_multiply_their_groups_up_to_the_rows() {
    let pair = keys([drawing_on(100.0), drawing_on(30.0)]);
    assert_near(pair.distinct(1e6), 3000.0);
    assert_near(pair.distinct(10.0), 10.0);
    assert_eq!(keys([]).distinct(1e6), 1.0);
}

#[test]
fn null_is_a_group_of_its_own() {
    assert_near(keys([Column { nulls: 0.1, ..drawing_on(4.0) }]).distinct(1e6), 5.0);
}

#[test]
fn a_dimensions_columns_make_no_more_groups_than_it_has_rows() {
    let of_store = |values| {
        let mut column = drawing_on(values);
        column.entity = Entity { population: 50.0, ..Entity::rows_of(2) };
        column
    };
    assert!((40.0..=50.0).contains(&keys([of_store(40.0), of_store(30.0), of_store(20.0)]).distinct(1e9)));
}

#[test]
fn a_task_meets_only_its_own_values_of_a_clustered_key() {
    let in_a_hundredth = |clustering| {
        let mut column = drawing_on(1e4);
        column.layout.clustering = clustering;
        keys([column]).groups(1e6, 0.01, &Fit::default())
    };
    assert_near(in_a_hundredth(0.0), 1e4);
    assert_near(in_a_hundredth(1.0), 100.0);
}

#[test]
fn a_pair_is_hot_by_the_product_of_its_shares() {
    let pair = keys([hot(drawing_on(100.0), 0.5), hot(drawing_on(30.0), 0.4)]);
    assert_eq!(Vec::from_iter(pair.heavy().iter().map(|(_, share)| *share)), [0.2]);
    assert!(keys([hot(drawing_on(100.0), 0.5), drawing_on(30.0)]).heavy().is_empty());
}

#[test]
fn the_largest_group_is_a_hot_keys_or_else_the_mean() {
    let [even, skewed] =
        [drawing_on(100.0), hot(drawing_on(100.0), 0.3)].map(|column| Grouping::by(keys([column]), 1e6));
    assert_eq!(even.largest(), (None, 1e4));
    assert_eq!(skewed.largest(), (Some(&Key::of("7")), 3e5));
}

#[test]
fn normalizing_leaves_finite_rows_and_no_more_values_than_rows() {
    let normalized = |rows| {
        let mut relation = Relation::new(Figure::derived(rows, ""));
        relation.push(0, "id", drawing_on(1e9));
        relation.normalize();
        (relation.rows(), relation.named("ID").unwrap().distinct.round())
    };
    assert_eq!([20.0, f64::NAN, -5.0].map(normalized), [(20.0, 20.0), (0.0, 1.0), (0.0, 1.0)]);
    assert!(normalized(f64::INFINITY).0.is_finite());
}

#[test]
fn a_row_takes_its_null_bits_a_word_a_column_and_the_text_that_is_not_null() {
    let mut text = Column { nulls: 0.25, ..Column::unknown(DataType::String, Entity::rows_of(1)) };
    text.size.width = Figure::measured(32.0, "");
    let mut relation = Relation::new(Figure::measured(1e6, ""));
    relation.push(0, "id", drawing_on(1e6));
    relation.push(1, "note", text);
    assert_eq!(relation.row_bytes(), 8.0 + 16.0 + 24.0);
}

#[test]
fn parquet_keeps_a_dictionary_of_up_to_a_mebibyte_and_then_takes_an_index_a_row() {
    assert_eq!([1e5, 2e5].map(|values| has_dictionary(&drawing_on(values), 1e7)), [true, false]);
    assert_near(encoded_bytes(&drawing_on(256.0), 1e7), 1.0);
    let mut sorted = drawing_on(256.0);
    sorted.layout.runs = 0.9999;
    assert!(encoded_bytes(&sorted, 1e7) < 0.01);
}
