use std::process::Stdio;

use crate::{Desk, column};

/// With the matcher `m`, and six rows of each of 240 people in `rows.csv` and two more in `probes.csv`.
fn site() -> Desk {
    let desk = Desk::new();
    desk.run(
        "synth rows.csv --test-output probes.csv --n-classes 240 --n-samples-per-class 8 --n-features-out 90",
    );
    desk.run("train rows.csv --model m --classifier matcher --estimate=false");
    desk
}

fn accepted(csv: &str) -> usize {
    column(csv, 2).into_iter().filter(|&verdict| verdict == "true").count()
}

#[test]
fn people_are_enrolled_recognised_and_removed() {
    let desk = site();
    desk.run("enrol m g rows.csv --target-fmr 0.01");
    assert!(accepted(&desk.run("verify m g probes.csv")) > 400);
    assert!((2..30).contains(&accepted(&desk.run("verify m g probes.csv --id 7"))));
    let nearest = desk.exits(0, "identify m g probes.csv --nearest --top 3");
    assert!(nearest.err.contains("not measured") && column(&nearest.out, 1).len() == 3 * 480);
    assert_eq!(column(&nearest.out, 1)[14 * 3], "7");

    desk.refuses(1, "enrol m g probes.csv", "--add");
    desk.run("enrol m g probes.csv --id 7 --add");
    let gallery = desk.json("inspect g");
    let seven = gallery["people"].as_array().unwrap().iter().find(|person| person["id"] == "7").unwrap();
    assert_eq!((seven["rows"].as_u64(), gallery["target_fmr"].as_f64()), (Some(8), Some(0.01)));

    desk.run("remove m g --id 7 --id 8");
    assert!(desk.run("identify m g probes.csv").contains("\n15,,false,,\n"));
    desk.refuses(1, "verify m g probes.csv", "nobody is enrolled as");
    desk.refuses(1, "enrol m g probes.csv --id ann", "several people");
}

#[test]
fn a_template_with_a_forest_verifies_alike_anywhere() {
    let desk = site();
    desk.run("enrol m g rows.csv --id 3 --background rows.csv --n-trees 10");
    desk.refuses(2, "export m g g --id 3", "overwritten");
    desk.run("export m g three --id 3");
    assert_eq!(desk.json("inspect three")["people"][0]["verifier"], "forest");
    desk.run("enrol m other --template three --id 3");
    let verdicts =
        ["g", "three", "other"].map(|file| desk.run(&format!("verify m {file} probes.csv --id 3")));
    assert!(verdicts.iter().all(|verdict| *verdict == verdicts[0]) && accepted(&verdicts[0]) < 10);

    desk.run("train probes.csv --model retrained --classifier matcher --estimate=false");
    desk.refuses(1, "verify retrained g probes.csv", "another matcher");
    let probes = desk.read("probes.csv");
    let (header, rows) = probes.split_once('\n').unwrap();
    desk.write("holed.csv", format!("{header}\n,{}", rows.split_once(',').unwrap().1));
    assert_eq!(column(&desk.run("verify m g holed.csv --id 3"), 2), column(&verdicts[0], 2));
    desk.refuses(2, "enrol m g probes.csv --id 3 --add", "enrol them again");
}

#[test]
fn attempts_of_several_rows_get_one_decision_with_its_reason() {
    let desk = site();
    desk.run("enrol m g rows.csv");
    let verdicts = desk.run("verify m g probes.csv --probe-rows 5 --reasons");
    assert!(verdicts.starts_with("row,id,accepted,score,threshold,reason,forgery_score,forgery_threshold\n"));
    assert!(column(&verdicts, 0)[..3] == ["1", "3", "5"] && accepted(&verdicts) > 220);

    let probes = desk.read("probes.csv");
    let lines = probes
        .lines()
        .enumerate()
        .map(|(at, line)| format!("{},{line}\n", if at == 0 { "visit" } else { "monday" }));
    desk.write("visits.csv", lines.collect::<String>());
    assert_eq!(desk.run("verify m g visits.csv --group visit --reasons"), verdicts);

    desk.write("blank.csv", format!("{}\n{}7\n", probes.lines().next().unwrap(), "0,".repeat(90)));
    let blank = desk.exits(0, "verify m g blank.csv --reasons");
    assert!(column(&blank.out, 5) == ["unusual"] && blank.err.contains("rejected 1 as unusual"));
    assert!(desk.run("identify m g blank.csv --reasons").ends_with("\n1,,false,,,unusual,,\n"));
    desk.refuses(1, "enrol m other blank.csv", "cannot enrol '7': data row 1 is unlike");
    let top: Vec<&str> = probes.lines().take(5).collect();
    desk.write("late.csv", format!("{}\n{}7\n", top.join("\n"), "0,".repeat(90)));
    desk.refuses(1, "enrol m other late.csv", "cannot enrol '7': data row 5 is unlike");
}

#[test]
fn enrolment_names_odd_rows_and_updates_a_template() {
    let desk = site();
    let rows = desk.read("rows.csv");
    let lines: Vec<&str> = rows.lines().map(|line| line.rsplit_once(',').unwrap().0).collect();
    desk.write("mixed.csv", [&lines[..7], &lines[7..8]].concat().join("\n"));
    let enrolled = desk.exits(0, "enrol m g mixed.csv --id ann").err;
    assert!(enrolled.contains("6 of 7 rows agree") && enrolled.contains("like 'ann': 7"), "{enrolled}");

    desk.run("export m g ann --id ann");
    desk.refuses(2, "enrol m ann probes.csv --id 0", "--add");
    desk.run("enrol m g mixed.csv --id ann --add --half-life 3");
    desk.run("enrol m ann mixed.csv --add --half-life 3");
    assert_eq!(desk.json("inspect ann")["people"][0]["rows"], 14);
    assert_eq!(desk.run("verify m ann probes.csv --id ann"), desk.run("verify m g probes.csv --id ann"));
}

#[test]
fn options_of_another_job_are_refused() {
    let desk = site();
    desk.run("enrol m g probes.csv --id 1");
    desk.run("export m g one --id 1");
    for (line, flag) in [
        ("verify m g probes.csv --target-fpir 0.1", "--target-fpir"),
        ("verify m g probes.csv --id 1 --target-forgery-rate 0.2", "target-forgery-rate"),
        ("identify m g probes.csv --target-fmr 0.1", "--target-fmr"),
        ("identify m g probes.csv --forged 0", "--forged"),
        ("enrol m g probes.csv --weight 0", "--weight"),
        ("enrol m g probes.csv --replace --add", "--replace"),
        ("explain m g probes.csv --class 1", "--class"),
        ("explain m probes.csv", "GALLERY"),
        ("predict m probes.csv", "--classifier lda"),
        ("train rows.csv --model m", "another kind"),
        ("enrol m g probes.csv --random-seed 3", "--background"),
        ("enrol m g probes.csv --half-life 3", "--add"),
        ("enrol m g --template one --id 2 --separator tab", "--separator"),
    ] {
        desk.refuses(2, line, flag);
    }
}

#[test]
fn a_matcher_shows_its_own_thresholds_and_options() {
    let desk = site();
    let text = desk.run("inspect m");
    assert!(text.contains("held out, 1 row") && text.contains("held out, 3 rows"), "{text}");
    assert!(text.contains("verify threshold") && text.contains("measured on 240 held-out people"), "{text}");
    assert!(
        text.contains("threshold-people") && !text.contains("n-trees") && !text.contains("none:"),
        "{text}"
    );
    assert_eq!(desk.json("inspect m")["matcher"]["verify_threshold"]["people"], 240);
}

#[cfg(target_os = "linux")]
#[test]
fn a_gallery_that_does_not_fit_in_memory_is_an_error() {
    use rfms::matcher::Gallery;
    let desk = Desk::new();
    desk.run("synth rows.csv --n-classes 8 --n-features-out 2");
    desk.run("train rows.csv --model m --classifier matcher --estimate=false");
    desk.run("enrol m g rows.csv --id 1");
    let matcher = rfms::Model::from_bytes(&desk.bytes("m")).unwrap().matcher().unwrap().clone();
    let gallery = Gallery::from_bytes(matcher, &desk.bytes("g")).unwrap();
    let template = gallery.export_template("1").unwrap();
    (2..300_000).for_each(|id| gallery.import_template(&id.to_string(), &template).unwrap());
    desk.write("g", gallery.to_bytes().unwrap());
    for kilobytes in [70_000, 85_000, 100_000] {
        let line = format!("ulimit -v {kilobytes}; exec \"$0\" remove m g --id 1");
        let mut limited = std::process::Command::new("sh");
        let ended =
            limited.current_dir(&desk.0).args(["-c", &line, env!("CARGO_BIN_EXE_rfms")]).output().unwrap();
        let message = String::from_utf8_lossy(&ended.stderr);
        assert!(ended.status.code() == Some(1) && message.contains("out of memory"), "{ended:?}");
    }
}

#[test]
fn enrolments_at_once_lose_nobody() {
    let desk = site();
    let start =
        |id| desk.command(&format!("enrol m g probes.csv --id {id}")).stderr(Stdio::piped()).spawn().unwrap();
    for child in (0..12).map(start).collect::<Vec<_>>() {
        let ended = child.wait_with_output().unwrap();
        assert!(ended.status.success(), "{ended:?}");
    }
    assert_eq!(desk.json("inspect g")["people"].as_array().unwrap().len(), 12);
}

#[test]
fn the_protocol_reports_its_rates_and_curves() {
    let desk = site();
    let json = desk.json("evaluate rows.csv --biometric --enrol-rows 4 --report page.html");
    assert!(
        json["mated"] == 90 * 2 && json["strangers"] == 30 && json["eer"].as_f64().unwrap() < 0.1,
        "{json}"
    );
    assert!(
        ["<h3>DET", "<h3>CMC", "<h3>ROC", "<h3>FMR by template"]
            .iter()
            .all(|chart| desk.read("page.html").contains(chart))
    );
}

/// `name` is `source` with `change` made to each feature, which it gets with its column.
fn write_changed(desk: &Desk, name: &str, source: &str, change: impl Fn(usize, f64) -> f64) {
    let text = desk.read(source);
    let (header, rows) = text.split_once('\n').unwrap();
    let changed = rows.lines().map(|line| {
        let (features, label) = line.rsplit_once(',').unwrap();
        let cells = features
            .split(',')
            .enumerate()
            .map(|(column, cell)| change(column, cell.parse().unwrap()).to_string());
        format!("{},{label}\n", Vec::from_iter(cells).join(","))
    });
    desk.write(name, format!("{header}\n{}", String::from_iter(changed)));
}

#[test]
fn another_device_is_noticed_adapted_to_and_converted_for() {
    let desk = site();
    let offset = |column: usize, value: f64| value + 0.7 * ((column * column) as f64).sin();
    write_changed(&desk, "field.csv", "rows.csv", offset);
    write_changed(&desk, "later.csv", "probes.csv", offset);
    assert!(!desk.exits(0, "enrol m sound rows.csv").err.contains("imply"));
    for line in ["enrol m g field.csv", "verify m g later.csv", "identify m g later.csv"] {
        assert!(desk.exits(0, line).err.contains("own people imply an FMR"), "{line}");
    }
    assert!(desk.run("verify m g later.csv --id 3 --reasons").contains(",cohort,"));

    assert!(desk.exits(0, "adapt m field.csv --model plain --unlabelled").err.contains("only the columns"));
    assert!(desk.run("adapt m field.csv --model new").contains("held out, 1 row"));
    desk.refuses(2, "convert m g field.csv --to new --output g", "overwritten");
    desk.refuses(2, "convert m g field.csv --to new --output new", "overwritten");
    assert!(desk.run("convert m g field.csv --to new --output moved").contains("EER, converted"));
    let after = desk.exits(0, "verify new moved later.csv");
    assert!(accepted(&after.out) > 400 && !after.err.contains("imply"), "{}", after.err);

    desk.run("export m g three --id 3");
    desk.run("convert m three field.csv --to new --output moved-three");
    assert!((2..6).contains(&accepted(&desk.run("verify new moved-three later.csv"))));
}

#[test]
fn a_claim_is_explained_and_a_person_replaced() {
    let desk = site();
    desk.run("enrol m g rows.csv");
    write_changed(&desk, "broken.csv", "probes.csv", |column, value| if column == 4 { 1e9 } else { value });
    let explained = desk.run("explain m g broken.csv --top 2");
    assert!(explained.starts_with("row,id,reason,score,column_1,ratio_1,column_2,ratio_2\n"), "{explained}");
    let blamed = column(&explained, 4).into_iter().filter(|name| *name == "4");
    assert!(blamed.count() > 470);
    assert_eq!(
        desk.run("explain m g probes.csv --all --id 2").lines().nth(1).unwrap().split(',').count(),
        94
    );

    desk.run("enrol m g probes.csv --id 0 --replace");
    assert_eq!(desk.json("inspect g")["people"][0]["rows"], 2);
}

#[test]
fn a_second_id_is_listed_as_text() {
    let desk = site();
    desk.run("enrol m g rows.csv");
    desk.run("export m g seven --id 7");
    desk.run("enrol m g --template seven --id a,b");
    let pairs = desk.run("duplicates m g --false-pairs 0.001 --threads 2");
    assert!(pairs.starts_with("first,second,score,threshold\n7,\"a,b\","), "{pairs}");
    assert_eq!(pairs.lines().count(), 2);
    desk.refuses(2, "duplicates m g --false-pairs -1", "above 0");
    desk.refuses(2, "duplicates m g --random-seed 1", "random");
}
