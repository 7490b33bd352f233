//! Options that a job cannot use are refused, and columns are left out as asked.

use crate::Desk;

/// `leak` is the label again, and `id` a row counter that the reader leaves out.
fn with_leak() -> Desk {
    let row = |row: usize| {
        let noise = |salt: usize| ((row * row * salt) as f64).sin();
        format!("{row},{},{},{},{}\n", row * 7 % 11 % 2, noise(37), noise(101), row * 7 % 11 % 2)
    };
    let desk = Desk::new();
    desk.write("data.csv", "id,leak,a,b,y\n".to_owned() + &(1..=300).map(row).collect::<String>());
    desk
}

#[test]
fn exclude_needs_no_screen() {
    let desk = with_leak();
    let accuracy = |more| desk.json(&format!("evaluate data.csv {more}"))["accuracy"].as_f64().unwrap();
    assert!(accuracy("") > 0.99 && accuracy("--exclude leak") < 0.65);
    assert!(desk.run("train data.csv --model m --exclude leak").contains("2 of 3"));
    assert!(!desk.run("inspect m").lines().any(|line| line.contains("leak") && !line.contains("exclude")));
}

#[test]
fn exclude_takes_any_name_that_ignore_takes() {
    let desk = with_leak();
    let screen = |more| desk.run(&format!("screen data.csv -r 2 {more}"));
    assert_eq!(screen("--exclude LEAK,id"), screen("--exclude leak"));
    assert!(desk.run("train data.csv --model m --ignore a --exclude a,ID,leak").contains("1 of 2"));
    desk.refuses(2, "screen data.csv --keep id", "no column 'id'");
    desk.refuses(2, "screen data.csv --exclude leek", "no column 'leek'");
}

#[test]
fn a_number_that_could_mean_two_columns_is_refused() {
    let desk = with_leak();
    for job in ["train data.csv --model m", "evaluate data.csv", "screen data.csv"] {
        desk.refuses(2, &format!("{job} --exclude 1"), "write feature:1");
    }
    desk.refuses(2, "screen data.csv --keep 1", "write feature:1");
    let screen = |more| desk.run(&format!("screen data.csv -r 2 {more}"));
    assert_eq!(screen("--exclude feature:0"), screen("--exclude leak"));
    assert_eq!(screen("--not-id id --exclude 1"), screen("--not-id id --exclude leak"));
}

#[test]
fn an_option_of_another_job_is_a_wrong_call() {
    let desk = with_leak();
    for (line, reason) in [
        ("train data.csv --model m --method paper", "method is an option of screening"),
        ("train data.csv --model m --rank 2", "rank needs the classifier 'matcher' or 'lda'"),
        ("train data.csv --model m --classifier matcher --sampling all", "sampling is an option of forests"),
        ("evaluate data.csv --biometric --target-tnr 0.9", "target-tnr is for classifying"),
        ("evaluate data.csv --estimate", "estimate is for training"),
        ("screen data.csv --method paper --stand-ins", "needs the adaptive method"),
    ] {
        desk.refuses(2, line, reason);
    }
    assert_eq!(desk.file_count(), 1);
}

#[test]
fn a_name_with_a_comma_stands_in_quotes() {
    let desk = with_leak();
    desk.write("data.csv", desk.read("data.csv").replace("leak", r#""angle(X,""g"")""#));
    let leak = r#""angle(X,""g"")""#;
    let screen = |flag| desk.run(&format!("screen data.csv -r 2 {flag}"));
    assert!(!screen(format!("--ignore {leak},id")).contains("angle"));
    assert!(!screen(format!("--exclude id --exclude {leak}")).contains("angle"));
    assert!(screen(format!("--keep {leak}")).contains("angle"));
    desk.refuses(2, r#"screen data.csv --ignore angle(X,"g")"#, &format!("needs double quotes: {leak}"));
}

#[test]
fn groups_may_have_a_file_of_their_own() {
    let desk = with_leak();
    let subjects: String = (1..=300).rev().map(|row| format!("{row} s{}\n", row % 30)).collect();
    desk.write("subjects.txt", format!("id subject\n{subjects}"));
    desk.refuses(2, "evaluate data.csv --group subjects.txt", "give a file with --groups");
    let told = desk.exits(0, "evaluate data.csv --groups subjects.txt --group subject --n-trees 5").err;
    assert!(told.contains("30 groups") && told.contains("by column 'id'"), "{told}");
    desk.refuses(2, "train data.csv --groups subjects.txt --model subjects.txt", "would be overwritten");
}
