use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::Desk;

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let desk = Desk::with_table();
    desk.run("synth d.npy --n-classes 3 --n-features-out 9");
    let before = (desk.read("data.csv"), desk.file_count());
    for line in [
        "screen data.csv ./data.csv",
        "screen data.csv --report data.csv",
        "train data.csv --model data.csv",
        "train d.npy --model d.labels.npy",
        "screen d.npy data.csv --labels data.csv",
        "evaluate d.npy --test data.csv --report data.csv",
    ] {
        desk.refuses(2, line, "would be overwritten");
    }
    desk.refuses(2, "screen data.csv x.csv --importances ./x.csv", "both");
    assert_eq!((desk.read("data.csv"), desk.file_count()), before);
}

#[test]
fn outputs_are_checked_before_anything_is_read() {
    let desk = Desk::new();
    desk.refuses(2, "screen absent.csv kept.xlsx", "must end in");
    desk.refuses(1, "train absent.csv --model nowhere/m", "nowhere/m");
    desk.refuses(2, "train absent.csv --model .", "folder");
}

#[test]
fn damaged_files_are_refused() {
    let desk = Desk::new();
    desk.run("synth d.npz --n-classes 3 --n-features-out 90");
    desk.run("train d.npz --model m --n-trees 5");
    let flipped = |name: &str| {
        let mut bytes = desk.bytes(name);
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        bytes
    };
    let (model, mut newer) = (desk.bytes("m"), desk.bytes("m"));
    newer[6] += 1;
    for bytes in [flipped("m"), model[..model.len() - 9].into(), newer] {
        desk.write("broken", bytes);
        desk.refuses(1, "inspect broken", "broken");
        desk.refuses(1, "predict broken d.npz", "broken");
    }
    desk.write("d.npz", flipped("d.npz"));
    desk.refuses(1, "predict m d.npz", "damaged");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let desk = Desk::with_table();
    desk.run("train data.csv --model m --n-trees 5");
    let mut command = desk.command("predict m -");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(&desk.bytes("data.csv")).unwrap();
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.success() && said.starts_with("read standard input") && !said.contains("error"),
        "{said}"
    );
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_no_file() {
    let desk = Desk::with_table();
    let mut command =
        desk.command("screen data.csv kept.csv --method paper -s 1 --n-trees 1000000 --threads 1");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(said.next().unwrap().unwrap().starts_with("read"));
    let interrupt = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len(), desk.file_count()), (Some(130), 0, 1));
}
