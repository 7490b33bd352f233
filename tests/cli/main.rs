//! The command, run as a user runs it.
#![cfg(feature = "cli")]

mod docs;
mod files;
mod models;
mod options;
mod people;
mod screen;

use std::fs;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use tempfile::TempDir;

/// A folder to work in.
struct Desk(TempDir);

struct Printed {
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With `data.csv`: 200 rows whose class is `yes` where `signal`, the third of five columns, is 150 or more.
    fn with_table() -> Self {
        let row = |row: usize| {
            let noise = |salt: usize| ((row * row * salt) as f64).sin();
            let (colour, class) = (["red", "green"][row % 2], if row >= 150 { "yes" } else { "no" });
            format!("{},{colour},{row}.5,{},{},{class}\n", noise(37), noise(101), noise(977))
        };
        let desk = Self::new();
        desk.write(
            "data.csv",
            "a,colour,signal,b,c,class\n".to_owned() + &(0..200).map(row).collect::<String>(),
        );
        desk
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rfms"));
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    #[track_caller]
    fn exits(&self, status: i32, line: &str) -> Printed {
        let checked = self.command(line).assert().code(status);
        let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
        Printed { out: text(&checked.get_output().stdout), err: text(&checked.get_output().stderr) }
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.exits(0, line).out
    }

    #[track_caller]
    fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    fn refuses(&self, status: i32, line: &str, reason: &str) {
        let Printed { out, err } = self.exits(status, line);
        assert!(out.is_empty() && err.contains(reason), "{out}{err}");
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    fn file_count(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }
}

/// One column of CSV without quotes, below its header.
fn column(csv: &str, column: usize) -> Vec<&str> {
    csv.lines().skip(1).map(|line| line.split(',').nth(column).unwrap()).collect()
}

#[test]
fn a_wrong_call_exits_with_2_and_any_other_failure_with_1() {
    let desk = Desk::with_table();
    desk.refuses(2, "", "Usage");
    desk.refuses(2, "screen data.csv --n-tree 5", "--n-trees");
    desk.refuses(2, "screen data.csv -r 0", "reduced-size must be at least 1");
    desk.refuses(2, "screen data.csv --label kind", "no column 'kind'");
    desk.refuses(1, "screen absent.csv", "absent.csv");
    desk.refuses(1, "predict data.csv data.csv", "data.csv");
    assert!(desk.run("--version").starts_with("rfms "));
}

#[test]
fn the_demo_beats_guessing() {
    let shape = "--n-classes 8 --n-samples-per-class 24 --n-features-out 200 --location-sharing-extent 0";
    let out = Desk::new().run(&format!("demo {shape} --n-fake-features 0 -r 40"));
    let lda = out.lines().find(|line| line.starts_with("lda")).unwrap();
    let accuracy: f64 = lda.split_whitespace().nth(2).unwrap().trim_end_matches('%').parse().unwrap();
    assert!(accuracy > 30.0, "{out}");
}
