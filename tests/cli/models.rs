use crate::{Desk, column};

#[test]
fn prediction_matches_columns_by_name() {
    let desk = Desk::with_table();
    let report = desk.run("train data.csv --model m --target-tnr 0.9 --calibrate");
    assert!(["'yes' where", "extended", "recall"].iter().all(|part| report.contains(part)), "{report}");
    desk.run("train data.csv --model m");
    desk.write("new.csv", "extra,c,b,signal,colour,a\nx,0,0,190,blue,0\ny,0,0,3,red,\n");
    let out = desk.run("predict m new.csv --probabilities --top 2");
    assert!(out.starts_with("label,probability,label_2,probability_2,p_no,p_yes\n"), "{out}");
    assert_eq!((column(&out, 0), column(&out, 2)), (vec!["yes", "no"], vec!["no", "yes"]));
    assert_eq!(column(&out, 1), [column(&out, 5)[0], column(&out, 4)[1]]);
    assert!(desk.exits(0, "predict m new.csv").err.contains("never saw, such as 'blue'"));
    desk.write("short.csv", "c,b,colour,a\n0,0,red,0\n");
    desk.refuses(1, "predict m short.csv", "'signal'");
}

#[test]
fn rows_without_names_are_full_unless_said_otherwise() {
    let desk = Desk::with_table();
    desk.write("ranking.csv", "rank,column,name,score\n1,0,signal,9\n2,4,colour,1\n");
    desk.run("train data.csv --model m --features ranking.csv");
    desk.write("full.csv", "0.1,red,190.5,0,0\n0.2,green,3.5,0,0\n");
    desk.write("needed.csv", "190.5,red\n3.5,green\n");
    let full = desk.run("predict m full.csv");
    assert_eq!(column(&full, 0), ["yes", "no"]);
    assert_eq!(desk.run("predict m needed.csv --needed-only"), full);
    desk.refuses(1, "predict m needed.csv", "--needed-only");
    desk.refuses(1, "predict m full.csv --needed-only", "needs 2");
    desk.write("other.csv", "rank,column,name,score\n1,0,height,9\n");
    desk.refuses(1, "train data.csv --model m --features other.csv", "'height'");
}

#[test]
fn a_leading_id_is_never_read_as_a_feature() {
    let desk = Desk::new();
    desk.write("data.csv", "0.5,0,-3\n0.25,1,4\n0.75,1,4\n".repeat(10));
    desk.run("train data.csv --model m");
    desk.write("labelled.csv", "0.5,0,-3\n0.25,1,4\n");
    assert_eq!(column(&desk.run("predict m labelled.csv"), 0), ["-3", "4"]);
    for rows in ["7,0.5,0\n7,0.25,1\n", "7,0.5,4\n9,0.25,4\n"] {
        desk.write("ids.csv", rows);
        desk.refuses(1, "predict m ids.csv", "--ignore 0");
        assert_eq!(column(&desk.run("predict m ids.csv --ignore 0"), 0)[1], "4");
    }
}

#[test]
fn measurements_are_no_labels_and_counters_are_no_features() {
    let desk = Desk::new();
    let rows: String = (0..5000).map(|row| format!("{row},{},{row}.25\n", row % 2)).collect();
    desk.write("data.csv", "n,parity,price\n".to_owned() + &rows);
    desk.refuses(1, "train data.csv --model m", "'price'");
    let printed = desk.exits(0, "train data.csv --model m --label parity --n-trees 2");
    assert!(
        printed.err.contains("left out column 'n'") && printed.out.contains("unscored rows"),
        "{}",
        printed.err
    );
}

#[test]
fn evaluation_gives_the_promised_keys() {
    let desk = Desk::with_table();
    desk.write("new.csv", desk.read("data.csv") + "0,red,3,0,0,no\n0,red,190,0,0,yes\n");
    assert_eq!(desk.json("evaluate data.csv --test new.csv")["repeated_rows"], 200);
    for way in ["--folds 3", "--test new.csv", "--screen 2 --n-trees 20"] {
        let json = desk.json(&format!("evaluate data.csv {way}"));
        for key in ["accuracy", "tpr", "tnr", "roc_auc", "average_precision"] {
            assert!(json[key].as_f64().unwrap() > 0.9, "{way}: {json}");
        }
    }
    desk.refuses(2, "evaluate data.csv --features ranking.csv", "needs --test");
    desk.refuses(2, "evaluate data.csv --folds 3 --test data.csv", "cannot be used");
    desk.refuses(2, "evaluate data.csv --enrol-rows 2", "--biometric");
}

#[test]
fn test_labels_are_not_the_training_labels() {
    let desk = Desk::new();
    desk.run("synth a.npy --test-output b.npy --n-classes 4 --n-features-out 60");
    desk.write("wrong.txt", "9\n".repeat(16));
    let accuracy = |labels: &str| {
        let line = format!("evaluate a.npy --labels a.labels.npy --test b.npy --test-labels {labels}");
        desk.json(&line)["accuracy"].as_f64().unwrap()
    };
    assert!(accuracy("b.labels.npy") > 0.7 && accuracy("wrong.txt") == 0.0);
}

#[test]
fn predictions_line_up_with_rows_whose_cells_are_all_empty() {
    let desk = Desk::with_table();
    desk.run("train data.csv --model model.rfms --n-trees 10");
    let predict = |rows: &str| {
        desk.write("new.csv", format!("a,colour,signal,b,c,class\n{rows}"));
        desk.run("predict model.rfms new.csv")
    };
    let (low, high, gap) = ("0,red,3,0,0,no\n", "0,red,190,0,0,yes\n", "NA,,NA,NA,NA,no\n");
    let expected = predict(&[gap, low, gap, gap, high].concat());
    assert_eq!(expected.lines().count(), 6);
    assert_eq!(predict(&[",,,,,\n", low, ",,,,,\n\n,,,,,\n", high, ",,,,,\n,,,,,\n"].concat()), expected);
}

#[test]
fn a_threshold_moves_without_training() {
    let desk = Desk::with_table();
    desk.run("train data.csv --model m --n-trees 40 --target-tnr 0.9");
    desk.run("train data.csv --model fresh --n-trees 40 --balanced-accuracy");
    desk.run("retarget m --model m --balanced-accuracy");
    let moved = desk.json("inspect m");
    assert_eq!(moved["threshold"], desk.json("inspect fresh")["threshold"]);
    assert!(moved["forest"]["tree_kinds"][0]["trees"].is_u64());
    desk.refuses(2, "retarget m --model m --target-tpr 1.5", "target-tpr");
    desk.run("train data.csv --model plain --n-trees 5");
    desk.refuses(2, "retarget plain --model m --target-tpr 0.9", "no threshold to move");
}

#[test]
fn thresholds_by_precision_cost_and_value_are_set_and_moved() {
    let desk = Desk::with_table();
    let report = desk.run("train data.csv --model m --n-trees 40 --target-precision 0.9");
    assert!(["prevalence", "25.00%", "flagged from"].iter().all(|part| report.contains(part)), "{report}");
    desk.run("retarget m --model m --cost-ratio 5 --prevalence 0.01");
    assert_eq!(desk.json("inspect m")["prevalence"], 0.01);
    desk.run("retarget m --model m --threshold 0.125");
    let moved = desk.json("inspect m");
    assert!(moved["threshold"] == 0.125 && moved["prevalence"].is_null());
    assert_eq!(moved["precision_recall"][0]["precision"], 1.0);
    desk.refuses(2, "retarget m --model m --target-tpr 0.9 --prevalence 0.1", "prevalence needs");
    desk.refuses(1, "retarget m --model m --target-precision 0.99 --prevalence 0.001", "cannot be reached");
}

#[test]
fn a_column_of_dates_gives_the_times_and_is_no_feature() {
    let desk = Desk::new();
    let row = |row: usize| {
        let (month, day) = (12 - row / 25, 1 + row % 25);
        format!(
            "2024-{month:02}-{day:02},{},{}\n",
            (row % 2) as f64 + ((row * row) as f64).sin() / 3.0,
            row % 2
        )
    };
    let table = "day,x,class\n".to_owned() + &(0..300).map(row).collect::<String>();
    desk.write("data.csv", &table);
    let printed = desk.exits(0, "train data.csv --model m --time day --n-trees 10");
    assert!(printed.err.contains("200 of the 300 rows") && printed.out.contains("1 of 1"), "{}", printed.err);
    assert_eq!(desk.json("evaluate data.csv --time day --folds 2 --n-trees 10")["rows"], 200);
    assert_eq!(desk.run("predict m data.csv").lines().count(), 301);
    desk.refuses(2, "predict m data.csv --time day", "--ignore");
    desk.write("bad.csv", table.replace("2024-12-03", "3 Dec"));
    desk.refuses(1, "train bad.csv --model m --time day", "'3 Dec' in data row 3");
}

#[test]
fn a_row_is_explained_by_its_strongest_columns() {
    let desk = Desk::with_table();
    desk.write("data.csv", desk.read("data.csv").replacen("signal", "=<i>", 1));
    desk.run("train data.csv --model m --n-trees 30");
    desk.write("new.csv", "a,colour,=<i>,b,c\n0,red,190,0,0\n0,blue,3,,0\nNA,,NA,NA,NA\n");
    let numbers =
        |csv: &str, place| Vec::from_iter(column(csv, place).iter().map(|it| it.parse::<f64>().unwrap()));
    let out = desk.run("explain m new.csv --top 1 --report page.html");
    assert!(out.starts_with("class,probability,base,column_1,cell_1,shap_1\nyes,"), "{out}");
    assert_eq!((column(&out, 3)[0], column(&out, 4)), ("'=<i>", vec!["190", "3", ""]));
    assert!(numbers(&out, 5)[0] > 0.5 && numbers(&out, 5)[1] < -0.1);
    assert!(desk.read("page.html").contains("=&lt;i&gt;") && !desk.read("page.html").contains("<i>"));

    let (all, predicted) = (
        desk.run("explain m new.csv --all --class no"),
        desk.exits(0, "predict m new.csv --probabilities --missing"),
    );
    let sum: f64 = (2..8).map(|place| numbers(&all, place)[1]).sum();
    assert!((sum - numbers(&predicted.out, 2)[1]).abs() < 1e-6);
    assert!(numbers(&predicted.out, 4) == [0.0, 0.4, 1.0] && predicted.err.contains("1 of the rows"));
    assert_ne!(desk.run("explain m new.csv --top 1 --background new.csv"), out);
    desk.refuses(2, "explain m new.csv --class maybe", "'maybe'");
}

#[test]
fn only_a_forest_is_exported_and_never_over_a_model() {
    let desk = Desk::with_table();
    desk.run("train data.csv --model m --n-trees 3");
    desk.run("train data.csv --model linear --classifier lda --ignore colour");
    desk.run("onnx m m.onnx");
    let model = rfms::Model::from_bytes(&desk.bytes("m")).unwrap();
    assert!(desk.bytes("m.onnx") == model.to_onnx().unwrap());
    desk.refuses(2, "onnx linear m.onnx", "only a forest");
    desk.refuses(2, "onnx m linear", "linear");
}
