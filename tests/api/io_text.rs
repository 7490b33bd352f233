//! Text tables as people save them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rfms::data::{Classes, ColumnKind};
use rfms::io::{self, Expected, Loaded, ReadOptions};
use rfms::{Cancel, Error, Monitor, Options, Result};

const CLEAN: &str = "size,city,kind\n1.5,Oslo,a\n-2,New York,b\n,Oslo,a\n";
const CLEAN_TABLE: &str = "size,city|1.5,Oslo>a|-2,New York>b|NaN,Oslo>a";

pub fn load(bytes: impl AsRef<[u8]>, flags: &str, like: Option<&Loaded>) -> Result<Loaded> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut options = ReadOptions::default();
    for (key, value) in flags.split_whitespace().filter_map(|flag| flag.split_once('=')) {
        options.set(key, value)?;
    }
    match like.map(|like| Expected::new(like.dataset.schema(), like.label.as_deref())) {
        Some(expected) => io::read_for(file.path(), expected, &options, &Monitor::default()),
        None => io::read(file.path(), &options, &Monitor::default()),
    }
}

/// `names|cells>label|...`
pub fn show(Loaded { dataset, .. }: &Loaded) -> String {
    let (schema, cells) = (dataset.schema(), dataset.to_rows(&Monitor::default()).unwrap());
    let mut lines = vec![schema.names().unwrap_or_default().join(",")];
    for (row, values) in cells.chunks(dataset.columns()).enumerate() {
        let cell = |(column, value): (usize, &f64)| match schema.kind(column) {
            ColumnKind::Category(names) if !value.is_nan() => names[*value as usize].clone(),
            _ => value.to_string(),
        };
        let label = dataset.labels().map(|labels| labels.classes().name(labels.indexes()[row] as usize));
        let cells: Vec<_> = values.iter().enumerate().map(cell).collect();
        lines.push(cells.join(",") + &label.map_or(String::new(), |label| format!(">{label}")));
    }
    lines.join("|")
}

pub fn table(bytes: impl AsRef<[u8]>, flags: &str) -> String {
    show(&load(bytes, flags, None).unwrap())
}

#[track_caller]
pub fn assert_refused(result: Result<Loaded>, reason: &str) {
    let message = result.as_ref().map_or_else(Error::to_string, show);
    assert!(result.is_err() && message.contains(reason), "{message}");
}

fn lines(header: &str, rows: usize, line: impl Fn(usize) -> String) -> String {
    (0..rows).fold(header.into(), |text: String, row| text + &line(row) + "\n")
}

#[test]
fn every_spelling_gives_the_same_table() {
    let spellings = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n,,,\n \n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , ").replace("New York", "\"New York\""),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace("1.5", "\"1,5\""),
        CLEAN.replace("\n,", "\n?,").trim_end().into(),
        format!("Shape,,\n{CLEAN}"),
        format!("\u{feff}{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("Survey of 2024\nExported,12\n\n{CLEAN}"),
        ",size,city,kind\n0,1.5,Oslo,a\n1,-2,New York,b\n2,NaN,Oslo,a\n".into(),
        "\"size\" \"city\" \"kind\"\n\"1\" 1.5 \"Oslo\" \"a\"\n\"2\" -2 \"New York\" \"b\"\n\"3\" NA \"Oslo\" \"a\"".into(),
    ];
    for text in spellings {
        assert_eq!(table(&text, ""), CLEAN_TABLE, "{text:?}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(table(utf16, "label=KIND"), CLEAN_TABLE);
}

#[test]
fn headers_are_told_from_data() {
    assert_eq!(table("1,2,a\n3,4,b\n", ""), "|1,2>a|3,4>b");
    assert_eq!(table("7,3,label\n1,2,a\n3,4,b\n", ""), "7,3|1,2>a|3,4>b");
    assert_eq!(table("0,1,2,3\n5,6,7,1\n", ""), "0,1,2|5,6,7>1");
    assert_eq!(table("hue,kind\nred,a\nred,b\n", ""), "hue|red>a|red>b");
    assert_eq!(table("red,a\nred,b\n", ""), "|red>a|red>b");
    assert_eq!(table("w,h,y\nkg,m,\n1,2,a\n3,4,b\n", ""), "w,h|1,2>a|3,4>b");
    assert_eq!(table("Paints,,\nhue,tone,kind\nred,dark,a\n", ""), "hue,tone|red,dark>a");
    assert_eq!(table("1,,,a\n1,2,3,b\n4,5,6,a\n", ""), "|1,NaN,NaN>a|1,2,3>b|4,5,6>a");
    let two_headers = "X1,X2,Y\nw,h,y\n1,2,0\n3,4,1\n";
    assert_refused(load(two_headers, "", None), "lines 1 and 2 could each name the columns");
    assert_eq!(table(two_headers, "header=2"), "w,h|1,2>0|3,4>1");
    assert_refused(load("1,oops,a\n3,4,b\n5,6,a\n", "", None), "`header=off`");
}

#[test]
fn a_stray_value_is_named_with_its_line() {
    for stray in [1, 70_000] {
        let text = lines("x,z,y\n", 90_000, |row| if row == stray { "low,1,a" } else { "1,1,a" }.into());
        let reason = format!("line {}, column 'x': 'low' is not a plain number", stray + 2);
        assert_refused(load(&text, "threads=3", None), &reason);
        let kinds = load(&text, "categorical=x", None).unwrap().summary();
        assert_eq!(kinds, "90000 rows, 2 columns (1 numeric, 1 categorical), label 'y' with 1 class");
    }
    assert_refused(load("x,y\n$5,a\n$6,b\n", "", None), "line 2, column 'x': '$5'");
    assert_refused(load("x,y\n1,a\n2\n3,b\n", "", None), "line 3, which starts with '2', has 1 cell");
    assert_refused(load("x,y\n1,a\n2,\"b\n3,c\n", "", None), "line 3: a quote opens");
    assert_refused(load(b"x,y\n1,a\n2,caf\xe9\n", "", None), "line 3: 'caf\u{fffd}' is not UTF-8");
    assert_refused(load("\x01\x02", "", None), "rfms reads CSV");
}

#[test]
fn thousands_are_never_guessed() {
    let text = "x;y\n1.234;a\n12;b\n";
    assert_refused(load(text, "", None), "line 2, column 'x': '1.234' could be");
    assert_eq!(table(text, "decimal=comma"), "x|1234>a|12>b");
    assert_eq!(table(text, "decimal=point"), "x|1.234>a|12>b");
    assert_refused(load("x;y\n1.234,5;a\n0,5;b\n", "", None), "`decimal=comma`");
}

#[test]
fn na_is_missing_among_numbers_and_a_category_among_words() {
    let loaded = load("n,origin,y\nNA,NA,a\n1,Peru,a\n2,,b\n", "", None).unwrap();
    assert_eq!(show(&loaded), "n,origin|NaN,NA>a|1,Peru>a|2,NaN>b");
}

#[test]
fn labels_come_back_as_given() {
    let classes = |text| load(text, "", None).unwrap().dataset.labels().unwrap().classes().clone();
    assert_eq!(classes("x,y\n1,4\n1,-3\n1,0.0\n"), Classes::Integers(vec![-3, 0, 4]));
    assert_eq!(classes("x,y\n1,7\n1,007\n"), Classes::Text(vec!["007".into(), "7".into()]));
    assert_refused(load("x,y\n1,4\n1,NA\n", "", None), "column 'y' has no label for data row 2");
    assert_refused(
        load("Label,x,rooms\na,1,2\nb,1,3\n", "", None),
        "could be column 'Label' or the last one",
    );
    assert_eq!(table("target,class\n1,a\n2,b\n", ""), "target|1>a|2>b");
    let typed_twice = load("x,y\n1,Yes\n1,yes\n1,yes\n", "", None).unwrap();
    assert_eq!(typed_twice.notes, ["column 'y' holds both 'Yes' and 'yes', which count as different"]);
    let measurements = lines("x,price\n", 5000, |row| format!("1,{row}.5"));
    assert_refused(load(measurements, "", None), "column 'price' holds 5000 different decimal numbers");
}

#[test]
fn ids_are_left_out_by_name_or_else_refused() {
    let row = |row: usize| format!("{},p{row},{},{},a", row + 1, row * 7919 % 1009, row % 3);
    let named = load(lines("n,who,case_id,x,y\n", 30, row), "", None).unwrap();
    assert_eq!(named.dataset.schema().names().unwrap(), ["x"]);
    assert_eq!(named.notes[0], "left out column 'n': it counts the rows (`not-id` keeps it)");
    assert_eq!(load(lines("n,who,case_id,x,y\n", 30, row), "not-id=n", None).unwrap().dataset.columns(), 2);
    assert_refused(load(lines("", 30, row), "", None), "give `ignore=0`");
}

#[test]
fn groups_weights_and_ignored_columns_are_not_features() {
    let loaded =
        load("y,day,w,x,z\na,mon,2,5,!\nb,tue,0.5,6,1\n", "label=y group=day weight=w ignore=z", None);
    let loaded = loaded.unwrap();
    assert_eq!(show(&loaded), "x|5>a|6>b");
    assert_eq!(loaded.dataset.weights().unwrap(), [2.0, 0.5]);
    assert_eq!(loaded.dataset.groups().unwrap().indexes(), [0, 1]);
    assert_refused(load(CLEAN, "label=nope", None), "the columns are size, city, kind");
}

#[test]
fn a_later_file_follows_the_first() {
    let first = load("size,zone,kind\n1.5,1,a\n2,north,b\n3,south,a\n", "", None).unwrap();
    let later = |text| show(&load(text, "", Some(&first)).unwrap());
    assert_eq!(later("ZONE,size,remark\n01,2,hello\n"), "zone,size|01,2");
    assert_eq!(later("kind,size,zone\nb,,1\n"), "size,zone|NaN,1>b");
    assert_eq!(later("size,zone,kind\n2,1,\n"), "size,zone|2,1");
    assert_eq!(later("2,north"), "|2,north");
    assert_eq!(later("2,\n"), "|2,NaN");
    assert_eq!(later("2,01,b\n"), "|2,01>b");
    assert_refused(load("size,zone\nbig,1\n", "", Some(&first)), "line 2, column 'size': 'big'");
    let counting = load(lines("size,zone\n", 30, |row| format!("{row},z{row}")), "", Some(&first));
    assert_eq!(counting.unwrap().dataset.columns(), 2);
}

#[test]
fn a_header_of_numbers_is_not_read_as_a_row() {
    let cells = |row: usize| format!("{row}.5,0.25,-{row}.75,1.5,{}", row / 6);
    let pandas = load(lines(",7,2,5,1,10\n", 12, |row| format!("{row},{}", cells(row))), "", None).unwrap();
    assert_eq!(pandas.dataset.schema().names().unwrap(), ["7", "2", "5", "1"]);
    assert_eq!((pandas.dataset.rows(), pandas.label.as_deref()), (12, Some("10")));
    assert_refused(load(lines("7,2,5,1,10\n", 12, cells), "", None), "line 1 could hold names or data");
    assert_eq!(load(lines("0,0,0,0,0\n", 12, cells), "", None).unwrap().dataset.rows(), 13);
}

#[test]
fn what_r_writes_is_read_as_r_means_it() {
    let text = "\"hue\",\"day\",\"y\"\n\"NA\",\"mon\",1e+05\nNA,NA,2\n\"red\",\"tue\",2\n";
    let loaded = load(text, "", None).unwrap();
    assert_eq!(show(&loaded), "hue,day|NA,mon>100000|NaN,NaN>2|red,tue>2");
    assert_eq!(loaded.dataset.labels().unwrap().classes(), &Classes::Integers(vec![2, 100_000]));
    assert_refused(load(text, "label=day", None), "column 'day' has no label for data row 2");
    assert_refused(load(text, "group=day", None), "column 'day' has no group for data row 2");
}

#[test]
fn numbers_never_turn_into_categories_unnoticed() {
    let mostly = |word: &str| {
        lines("x,y\n", 40, |row| if row % 4 == 0 { format!("{row}.5,a") } else { format!("{word},b") })
    };
    for missing in [".", "\\N", "#DIV/0!"] {
        assert!(table(mostly(missing), "").starts_with("x|0.5>a|NaN>b|NaN>b|NaN>b|4.5>a"), "{missing}");
    }
    assert_refused(load(mostly("<LOD"), "", None), "line 3, column 'x': '<LOD' is not a plain number");
    for list in ["\"[0.1, 0.2]\"", "[0.1 ... -2e-3]", "\"c(1, 2)\""] {
        assert_refused(
            load(format!("n,x,y\n1,{list},a\n2,{list},b\n"), "", None),
            "'x' holds a list of numbers",
        );
    }
    assert_eq!(table("n,x,y\n1,\"(0, 5]\",a\n1,\"[5, 9]\",b\n", ""), "n,x|1,(0, 5]>a|1,[5, 9]>b");
    let dates =
        load(lines("n,day,y\n", 12, |row| format!("1,2024-01-0{},{}", row % 3 + 1, row % 2)), "", None);
    assert!(dates.unwrap().notes[0].starts_with("column 'day' holds dates"));
}

#[test]
fn orange_declares_kinds_and_roles() {
    let rows = "a\t1.5\t1\tx\nb\t2\t3\tx\n";
    for kinds in ["d\tc\td\ts\nclass\t\t\tmeta", "a b\tcontinuous\tdiscrete\tstring\nc\t\t\tm"] {
        let loaded = load(format!("kind\tsize\tgrade\tremark\n{kinds}\n{rows}"), "", None).unwrap();
        assert_eq!(show(&loaded), "size,grade|1.5,1>a|2,3>b");
        assert_eq!(loaded.dataset.schema().categorical().count(), 1);
    }
    assert_eq!(table("x\ty\nc\td\n\t\n1\ta\n2\tb\n", ""), "x|1>a|2>b");
    assert_eq!(table("x\ty\nc\td\nc\tm\ns\td\n", ""), "x|c>d|c>m|s>d");
}

#[test]
fn numpy_writes_its_header_as_a_comment() {
    for top in ["# a,b,y\n", "# run 4, by hand\n# a,b,y\n", "# run 4\na,b,y\n"] {
        let text = format!("{top}1,2,0\n3,4,1\n");
        assert_eq!(table(&text, ""), "a,b|1,2>0|3,4>1", "{top}");
        assert_eq!(table(text.replace("4,", "4 ").replace(',', " "), ""), "a,b|1,2>0|3,4>1", "{top}");
    }
    assert_eq!(table("# my data\n1 2 0\n3 4 1\n", ""), "|1,2>0|3,4>1");
    assert_eq!(table("# a b y\n1 2 0\n3 4 1\n", "header=1"), "a,b|1,2>0|3,4>1");
    assert_eq!(table("# of rooms,y\n1,a\n2,b\n", ""), "# of rooms|1>a|2>b");
    assert_eq!(table("#f00,1,a\n#f00,1,a\nred,2,b\n", ""), "|#f00,1>a|#f00,1>a|red,2>b");
}

#[test]
fn a_transposed_table_is_the_same_table() {
    let features = "size,1.5,-2,\ncity,Oslo,\"New York\",Oslo\nkind,a,b,a\n";
    for samples in ["", "gene,s1,s2,s3\n", ",s1,s2,s3\n", "s1,s2,s3\n", "A title\ngene,11,25,17\n"] {
        let text = format!("{samples}{features}");
        assert_eq!(table(&text, "transpose=true"), CLEAN_TABLE, "{samples}");
        assert_eq!(table(text.replace(',', "\t"), "transpose=true label=kind"), CLEAN_TABLE, "{samples}");
    }
    assert_refused(load("x,1,2\nz,1\ny,a,b\n", "transpose=true", None), "line 2 has 2 cells");
}

#[test]
fn features_in_rows_are_not_taken_for_samples() {
    let genes = |fraction: &'static str| {
        lines("gene,s1,s2,s3,s4\n", 300, move |gene| {
            let level = |sample: usize| format!(",{}{fraction}", (gene * gene * (sample + 2) + sample) % 499);
            format!("g{gene}{}", (0..4).map(level).collect::<String>())
        })
    };
    for text in [genes(""), genes(".5"), genes(".5") + "class,a,b,a,b\n", genes("") + "class,0,1,0,1\n"] {
        assert_refused(load(text, "", None), "`transpose`");
    }
    let turned = load(genes("") + "class,a,b,a,b\n", "transpose=true", None).unwrap();
    assert_eq!(turned.summary(), "4 rows, 300 columns (numeric), label 'class' with 2 classes");
    assert_eq!(load(genes(""), "label=s4", None).unwrap().dataset.rows(), 300);
}

#[test]
fn small_counts_in_rows_get_a_note() {
    let is_noted = |header: &str| {
        let text =
            lines(header, 60, |gene| format!("rs{gene},{},{},{}", gene % 3, gene / 2 % 3, gene / 5 % 3));
        load(text, "", None).unwrap().notes.iter().any(|note| note.contains("`transpose`"))
    };
    assert!(is_noted(",s1,s2,s3\n") && !is_noted(",q1,q2,grade\n"));
}

#[test]
fn a_column_called_class_is_a_feature_only_before_a_proper_label() {
    let with_last = |last: fn(usize) -> usize| {
        load(lines("class,x,last\n", 60, |row| format!("{},0.5,{}", row % 3, last(row))), "", None)
    };
    assert_eq!(with_last(|row| row % 2).unwrap().label.unwrap(), "last");
    assert_refused(with_last(|row| row % 45), "could be column 'class' or the last one");
}

#[test]
fn a_row_of_too_many_columns_is_refused_before_it_is_taken_apart() {
    let row = ",".repeat(rfms::data::MAX_COLUMNS + 5000);
    assert_refused(load(row, "", None), "line 1: there are more columns than the limit");
}

#[test]
fn forgeries_are_marked_in_any_usual_way() {
    for [yes, no] in [["1", "0"], ["1.0", "0.0"], ["True", "FALSE"], ["yes", "No"]] {
        let loaded = load(format!("x,fake,y\n1,{no},a\n2,{yes},a\n3,{no},b\n"), "forged=fake", None).unwrap();
        assert_eq!(show(&loaded), "x|1>a|2>a|3>b");
        assert_eq!(loaded.dataset.forged().unwrap(), [false, true, false]);
    }
    assert_refused(load("x,fake,y\n1,0,a\n2,,b\n", "forged=fake", None), "'fake' has '' for data row 2");
}

#[test]
fn threads_and_blocks_change_nothing() {
    let text =
        lines("x,note,y\n", 60_000, |row| format!("{row}.5,\"a \"\"{}\"\"\n,b\",{}", row / 999, row % 7));
    let expected = (0..60_000).map(|row| format!("|{row}.5,a \"{}\"\n,b>{}", row / 999, row % 7));
    let expected: String = std::iter::once("x,note".into()).chain(expected).collect();
    assert!(table(&text, "threads=1") == expected && table(&text, "threads=4") == expected);
}

#[test]
fn written_text_stays_text_and_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let loaded =
        load("=x,7,y\n-3,@a,+cmd\n0.1,\"b,\"\"c\",-4\n,''=d,-4\n1e300,,-4\n", "header=1", None).unwrap();
    for name in ["t.csv", "t.TSV", "t.csv.gz"] {
        let path = folder.path().join(name);
        io::write(&path, &loaded.dataset, "y", &Monitor::default()).unwrap();
        assert_eq!(
            show(&io::read(&path, &ReadOptions::default(), &Monitor::default()).unwrap()),
            show(&loaded)
        );
    }
    let written = std::fs::read_to_string(folder.path().join("t.csv")).unwrap();
    assert_eq!(written, "'=x,\"7\",y\n-3,'@a,'+cmd\n0.1,\"b,\"\"c\",-4\nNaN,''=d,-4\n1e+300,,-4\n");
    assert_eq!(io::read_records(&folder.path().join("t.csv")).unwrap()[1], ["-3", "@a", "+cmd"]);
    let refusal = io::write(&folder.path().join("t.npz"), &loaded.dataset, "y", &Monitor::default());
    assert!(refusal.unwrap_err().to_string().contains("column '7' holds categories"));
}

#[test]
fn reading_can_be_cancelled() {
    let (file, cancel) = (tempfile::NamedTempFile::new().unwrap(), Cancel::new());
    std::fs::write(&file, CLEAN).unwrap();
    cancel.cancel();
    let monitor = Monitor { cancel: Some(&cancel), progress: None };
    assert!(matches!(io::read(file.path(), &ReadOptions::default(), &monitor), Err(Error::Cancelled)));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn any_text_gives_rows_or_an_error_that_names_the_file(
        text in "((size|city|1|2.5|NA|é|\"| |;)?(,(size|city|1|2.5|NA|é|\"| |;)?){0,3}[\r\n]){0,6}",
        flags in "(header=off|header=2|label=0|decimal=comma|separator=space|)",
        for_model: bool,
    ) {
        let first = load(CLEAN, "", None).unwrap();
        match load(&text, &flags, for_model.then_some(&first)) {
            Ok(loaded) => prop_assert!((1..=6).contains(&loaded.dataset.rows())),
            Err(error) => prop_assert!(error.to_string().contains(".tmp"), "{error}"),
        }
    }
}

const ARFF: &str = "% A remark\n@RELATION sizes\n\n@ATTRIBUTE size NUMERIC\n@attribute 'city' {Oslo, 'New York'}\n\
                    @attribute kind {a,b}\n@data\n";

#[test]
fn arff_and_keel_files_give_the_table_that_csv_does() {
    let keel = "@relation sizes\n@attribute kind{a, b}\n@attribute size real[-2.0, 1.5]\n@attribute day date\n\
                @attribute city {Oslo, New York}\n@inputs size, city\n@outputs kind\n@data\n";
    let spellings = [
        format!("{ARFF}1.5,Oslo,a\n% between\n\n-2, 'New York', b % beside\n?,\"Oslo\",a"),
        format!("{ARFF}1.5 Oslo a\n-2\t'New York'\tb\n? Oslo a\n").replace('\n', "\r\n"),
        format!("\u{feff}{ARFF}{{0 1.5}}\n{{0 -2, 1 'New York', 2 b}}\n{{0 ?}}\n"),
        format!("{keel}a, 1.5, 1, Oslo\nb, -2, 1, New York\na, <null>, 1, Oslo\n"),
    ];
    for text in spellings {
        assert_eq!(table(&text, ""), CLEAN_TABLE, "{text}");
    }
    let header = ARFF.replace("'New York'}", "'it\\'s \"?\", %', '?'}");
    let odd = format!("{header}{{1 'it\\'s \"?\", %'}}\n1,'?',b\n2,?,b\n");
    assert_eq!(table(odd, ""), "size,city|0,it's \"?\", %>a|1,?>b|2,NaN>b");
    let coded = "@relation r\n@attribute x {1,2}\n@attribute y {0,1}\n@data\n1,0\n2,1\n";
    assert!(load(coded, "", None).unwrap().summary().contains("1 categorical"));
}

#[test]
fn a_fault_in_an_arff_file_is_named_with_its_line() {
    let refused =
        |rows: &str, reason| assert_refused(load(format!("{ARFF}1,Oslo,a\n{rows}\n"), "", None), reason);
    refused("2,Oslo", "line 9, which starts with '2', has 2 cells");
    refused("2,'Oslo,b", "line 9: a quote opens");
    refused("{3 1}", "line 9: '3' is not the index");
    refused("{0 1", "line 9: '' is not the index");
    for row in ["2,Bergen,b", "2,'Bergen',b", "{1 Bergen}"] {
        refused(row, "line 9: 'Bergen' is not among the values that the header lists for 'city'");
    }
    refused("2,Oslo,b,{5}", "line 9: a weight in braces");
    assert_refused(load(ARFF.replace("NUMERIC", "relational"), "", None), "line 4: 'size' has the type");
    assert_refused(load(ARFF, "", None), "no rows");
    assert_refused(load(ARFF, "header=1", None), "`header` applies only to text tables");
}

#[test]
fn libsvm_and_matlab_files_are_told_how_to_be_converted() {
    assert_refused(load("# sizes\n+1 1:0.5 7:-1 # first\n-1\n-1 2:1\n", "", None), "LIBSVM file");
    assert_refused(load("MATLAB 5.0 MAT-file, Platform: posix\0\0", "", None), "scipy.io.loadmat");
    assert_eq!(table("1 9:30 a\n2 9:45 b\n", ""), "|1,9:30>a|2,9:45>b");
}
