//! A table means the same to a model, however it is spelt.

use rfms::data::{Classes, Schema};
use rfms::model::match_names;
use rfms::{Dataset, Labels, Matrix, Model, Monitor, Order, Rows, TrainOptions};

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

/// One named column, of indexes into `categories` unless that is empty.
fn table<T: rfms::data::Value>(name: &str, cells: Vec<T>, categories: &[&str]) -> Dataset<'static> {
    let mut schema = Schema::numbers(1);
    schema.set_names(strings(&[name])).unwrap();
    if !categories.is_empty() {
        schema.set_categories(0, strings(categories)).unwrap();
    }
    let rows = cells.len();
    Dataset::new(Matrix::from_vec(cells, rows, 1, Order::RowMajor).unwrap())
        .unwrap()
        .with_schema(schema)
        .unwrap()
}

fn trained(name: &str, categories: &[&str]) -> Model {
    let cells: Vec<i64> = (0..30).map(|row| row % 3).collect();
    let data =
        table(name, cells.clone(), categories).with_labels(Labels::from_integers(&cells).unwrap()).unwrap();
    rfms::train(&data, &TrainOptions::default(), &Monitor::default()).unwrap()
}

fn seen_by(model: &Model, table: &Dataset) -> String {
    model
        .inputs()
        .cells(Rows::Table(table))
        .map_or_else(|error| error.to_string(), |cells| format!("{cells:?}"))
}

#[test]
fn numbers_are_the_values_of_categories_and_not_their_indexes() {
    let model = trained("grade", &["2", "0.1", "1.0"]);
    assert_eq!(seen_by(&model, &table("grade", vec![1.0, 2.0, 0.1, 0.0], &[])), "[2.0, 0.0, 1.0, NaN]");
    assert_eq!(seen_by(&model, &table("grade", vec![0.1_f32], &[])), "[1.0]");
    let respelled = table("Grade", vec![0, 1, 2, 3], &["1", "2.0", "0.10000000149011612", "02"]);
    assert_eq!(seen_by(&model, &respelled), "[2.0, 0.0, 1.0, NaN]");
    let flags = trained("flag", &["TRUE", "FALSE", "unsure"]);
    assert_eq!(seen_by(&flags, &table("flag", vec![0_u8, 1], &[])), "[1.0, 0.0]");
}

#[test]
fn categories_that_are_numbers_serve_as_numbers() {
    let model = trained("x", &[]);
    assert_eq!(seen_by(&model, &table("x", vec![2, 1, 0], &["2.5", "n/a", "True"])), "[1.0, NaN, 2.5]");
    assert!(seen_by(&model, &table("x", vec![0], &["low"])).contains("column 'x' holds 'low'"));
}

#[test]
fn a_name_is_respelled_only_where_that_is_certain() {
    let places = |needed: &[&str], given: &[&str]| match_names(&strings(needed), &strings(given)).unwrap();
    assert_eq!(places(&["a b", "400", "# c"], &["c", "400.0", "A.b"]), [Some(2), Some(1), Some(0)]);
    assert_eq!(places(&["x", "X"], &["X"]), [None, Some(0)]);
    assert_eq!(places(&["a b"], &["a.b", "a_b"]), [None]);
}

#[test]
fn a_stored_model_whose_texts_are_not_canonical_still_binds() {
    let mut bytes = trained("xhue", &["red", "xZoe12", "blue"]).to_bytes().unwrap();
    for (old, new) in [("xhue", " hue"), ("xZoe12", " Zoe\u{308}")] {
        let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
        bytes[at..][..old.len()].copy_from_slice(new.as_bytes());
    }
    let (contents, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(contents).to_le_bytes();
    let model = Model::from_bytes(&bytes).unwrap();
    assert_eq!(seen_by(&model, &table(" hue", vec![0, 1], &["blue", " Zoe\u{308}"])), "[2.0, 1.0]");
}

#[test]
fn labels_that_look_alike_are_one_class() {
    let labels = Labels::from_text(&[" b", "e\u{301}", "b", "a", "é"]).unwrap();
    assert_eq!(labels.classes(), &Classes::Text(strings(&["a", "b", "é"])));
    assert_eq!((labels.indexes(), labels.classes().find("e\u{301} ")), (&[1, 2, 1, 0, 2][..], Some(2)));
    let truths = Classes::Text(strings(&["False", "True"]));
    assert_eq!(["TRUE", "0", "2"].map(|label| truths.find(label)), [Some(1), Some(0), None]);
    assert_eq!(Classes::Integers(vec![0, 1]).find("True"), Some(1));
}

#[test]
fn a_named_column_cannot_be_selected_twice() {
    let refusal = table("x", vec![1.0], &[]).select_columns(&[0, 0]).err().unwrap();
    assert_eq!(refusal.to_string(), "column 'x' is selected twice, and names must differ");
}

#[test]
fn numbers_are_refused_in_the_place_of_words() {
    let model = trained("hue", &["red", "green", "blue"]);
    assert!(seen_by(&model, &table("hue", vec![f64::NAN, 1.0], &[])).contains("column 'hue' holds numbers"));
    assert_eq!(seen_by(&model, &table("hue", vec![f64::NAN], &[])), "[NaN]");
}

#[test]
fn a_date_or_time_is_the_same_in_any_spelling() {
    let model = trained("at", &["2020-02-29", "2020-03-01 00:30:00+01:00", "01:00:00.5"]);
    let given =
        ["2020-02-29T00:00:00.000", "2020-02-29 23:30:00", "01:00:00.500000", "2020-02-29 20:00:00-0330"];
    assert_eq!(seen_by(&model, &table("at", vec![0, 1, 2, 3], &given)), "[0.0, 1.0, 2.0, 1.0]");
    assert_eq!(seen_by(&model, &table("at", vec![0, 1], &["2020-03-01", "01:00:00"])), "[NaN, NaN]");
}
