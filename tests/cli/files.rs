use std::io::Write;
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
    use std::io::{BufRead, BufReader};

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

#[test]
fn a_message_names_the_flag() {
    let desk = Desk::new();
    desk.write("d.csv", "x;z;y\n1.234;1;a\n12;1;b\n");
    desk.refuses(1, "screen d.csv", "give --decimal point or --decimal comma");
    desk.refuses(2, "screen d.csv --label nope", "no column 'nope' for --label");
}

#[test]
fn a_reading_option_is_obeyed_or_refused() {
    let desk = Desk::new();
    desk.run("synth d.npz --test-output t.csv --n-classes 3 --n-features-out 9");
    desk.run("synth d.csv --test-output t.npz --n-classes 3 --n-features-out 9");
    desk.refuses(2, "screen d.npz --separator tab", "--separator applies only to text tables");
    desk.refuses(2, "evaluate d.npz --test t.npz --header off", "--header applies only");
    // One of the two files obeys it.
    let rates = desk.json("evaluate d.csv --test t.npz --separator comma --n-trees 5");
    assert_eq!(desk.json("evaluate d.npz --test t.csv --separator comma --n-trees 5"), rates);

    desk.run("train d.csv --model m --n-trees 5");
    for flag in ["--group", "--groups", "--weight", "--forged", "--labels", "--categorical"] {
        desk.refuses(2, &format!("predict m t.csv {flag} 0"), flag);
    }
}

#[test]
fn a_stored_file_is_never_replaced_by_another_kind() {
    let desk = Desk::new();
    desk.run("synth d.csv --n-classes 3 --n-features-out 9");
    desk.run("train d.csv --model m.csv --n-trees 5");
    let model = desk.bytes("m.csv");
    for line in ["screen d.csv m.csv", "screen d.csv --report m.csv", "synth m.csv"] {
        desk.refuses(2, line, "m.csv is an rfms model");
    }
    assert_eq!(desk.bytes("m.csv"), model);
    desk.run("train d.csv --model m.csv --n-trees 6");

    let mut gallery = model;
    gallery[4] = rfms::store::Kind::Gallery as u8;
    desk.write("people", &gallery);
    desk.refuses(2, "train absent.csv --model people", "people is an rfms gallery");
    assert_eq!(desk.bytes("people"), gallery);
}

/// The pipe is full, and so the command is still writing, when its threads are counted.
#[cfg(target_os = "linux")]
#[test]
fn writing_keeps_to_one_thread_when_told_to() {
    use std::io::Read;
    let desk = Desk::new();
    std::os::unix::fs::symlink("/dev/stdout", desk.0.path().join("out.csv")).unwrap();
    let threads = |flag: &str| {
        let line = format!("synth out.csv --n-classes 20 --n-features-out 2000 --threads {flag}");
        let mut child = desk.command(&line).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0; 100_000]).unwrap();
        let threads = std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count();
        child.kill().and_then(|()| child.wait()).unwrap();
        threads
    };
    // One more waits for Ctrl-C.
    assert!(threads("1") == 2 && threads("3") > 2);
}
