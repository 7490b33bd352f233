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
    desk.refuses(1, "verify m g holed.csv --id 3", "column '0' of data row 1");
}

#[test]
fn enrolments_at_once_lose_nobody() {
    let desk = site();
    let start =
        |id| desk.command(&format!("enrol m g probes.csv --id {id}")).stderr(Stdio::null()).spawn().unwrap();
    let children: Vec<_> = (0..12).map(start).collect();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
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
    assert!(["<h3>DET", "<h3>CMC", "<h3>ROC"].iter().all(|chart| desk.read("page.html").contains(chart)));
}
