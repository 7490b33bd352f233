use crate::{Desk, column};

#[test]
fn the_ranking_and_the_kept_columns_agree() {
    let desk = Desk::with_table();
    let printed = desk.exits(0, "screen data.csv kept.csv -r 2 --ignore a --ignore b");
    assert!(printed.err.starts_with("read data.csv: 200 rows, 3 columns (2 numeric, 1 categorical)"));
    assert!(printed.out.starts_with("rank,column,name,score\n1,1,signal,"), "{}", printed.out);
    let (kept, names) = (desk.read("kept.csv"), column(&printed.out, 2).join(","));
    assert!(kept.starts_with(&format!("{names},class\n0.5,")) && kept.lines().count() == 201, "{kept}");
}

#[test]
fn every_format_and_thread_count_gives_one_ranking() {
    let desk = Desk::new();
    let rankings = [("csv", 1), ("npy", 2), ("npz", 3), ("h5", 7)].map(|(format, threads)| {
        desk.run(&format!("synth d.{format} --n-classes 6 --n-features-out 40"));
        let ranking = desk.run(&format!("screen d.{format} -r 5 --n-trees 30 --threads {threads}"));
        [1, 3].map(|at| column(&ranking, at).join(" "))
    });
    assert!(rankings.iter().all(|ranking| *ranking == rankings[0]), "{rankings:?}");
}

#[test]
fn the_flags_of_the_published_command_work() {
    let desk = Desk::new();
    desk.run("synth in.h5 --n-classes 6 --n-features-out 40");
    let flags = "--random-seed=1 --random-features=3 -r 8 --shuffle -s 15 -v 1 --n-subfeatures=-1 --n-trees=20 \
                 --partial-sampling=0.9 --max-depth -1 --min-samples-leaf=10 --min-samples-split=10 --min-purity-increase=0.0";
    let printed = desk.exits(0, &format!("screen --method paper {flags} in.h5 out.h5"));
    assert!(
        printed.err.contains("round 3: 20 trees") && printed.err.contains("the 3 noise probes"),
        "{}",
        printed.err
    );
    assert_eq!(column(&desk.read("out.importances.csv"), 0).last(), Some(&"3"));
    desk.run("train out.h5 --model m --n-trees 3");
    let model = desk.json("inspect m");
    let names = model["columns"].as_array().unwrap().iter().map(|column| column["name"].as_str().unwrap());
    assert_eq!(names.collect::<Vec<_>>(), column(&printed.out, 2));
}

#[test]
fn constant_columns_find_nothing_and_one_class_is_refused() {
    let desk = Desk::new();
    desk.write("flat.csv", "a,b,y\n".to_owned() + &"1,2,p\n1,2,q\n".repeat(20));
    let printed = desk.exits(0, "screen flat.csv");
    assert!(
        printed.out == "rank,column,name,score\n" && printed.err.contains("nothing was found"),
        "{}",
        printed.err
    );
    assert!(desk.exits(1, "screen flat.csv kept.csv").err.contains("kept.csv was not written"));
    desk.write("one.csv", "a,b,y\n1,2,p\n3,4,p\n");
    desk.refuses(1, "screen one.csv", "one class");
}

#[test]
fn names_stay_text_wherever_they_go() {
    let desk = Desk::with_table();
    let table = desk.read("data.csv").replace("signal", "\"=<b>,x\"").replace("class", "cl\x1b[2Jass");
    desk.write("data.csv", table.replace("yes", "<i>\x1b[31m"));
    let printed = desk.exits(0, "screen data.csv -r 1 --report s.html");
    assert!(
        printed.out.contains("1,2,\"'=<b>,x\",") && printed.err.contains("cl\\u{1b}[2Jass"),
        "{}",
        printed.err
    );
    desk.write("ranking.csv", printed.out);
    desk.run("train data.csv --model m --features ranking.csv");
    let shown = desk.run("inspect m") + &desk.run("evaluate data.csv --n-trees 5 --report e.html");
    assert!(shown.contains("=<b>,x") && !shown.contains('\x1b'), "{shown}");
    let pages = desk.read("s.html") + &desk.read("e.html");
    assert!(["=&lt;b&gt;,x", "&lt;i&gt;", "<h3>ROC"].iter().all(|part| pages.contains(part)));
    assert!(!["<b>", "<i>", "\x1b", "http", "NaN"].iter().any(|part| pages.contains(part)));
}

#[test]
fn the_kept_columns_are_written_with_groups_weights_and_forgeries() {
    let desk = Desk::new();
    let row = |row: usize| format!("d{},{},{},{row}.5,{}\n", row / 2, row % 3, u8::from(row == 7), row / 20);
    desk.write("data.csv", "day,w,fake,x,y\n".to_owned() + &(0..40).map(row).collect::<String>());
    let flags = "-r 1 --group day --weight w --forged fake";
    desk.run(&format!("screen data.csv kept.csv {flags}"));
    assert!(desk.read("kept.csv").starts_with("x,day,w,fake,y\n0.5,d0,0,0,0\n1.5,d0,1,0,0\n"));
    desk.run(&format!("screen kept.csv kept.npz {flags}"));
    assert!(desk.exits(0, "screen kept.npz -r 1").err.contains("20 groups, 1 forgery, weighted"));
    desk.refuses(2, "screen data.csv kept.h5 --group day", "groups or weights");
}
