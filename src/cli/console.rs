//! Standard error: notes, the progress bar, and Ctrl-C.

use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::io::ReadOptions;
use crate::report::printable;
use crate::{Cancel, Error, Monitor, Options, Progress, Result};

static CANCEL: Cancel = Cancel::new();
static IS_WRITING: AtomicBool = AtomicBool::new(false);
static BAR: Mutex<Option<(Progress, ProgressBar)>> = Mutex::new(None);

/// Shows a job's progress on a terminal, and stops it at Ctrl-C.
pub(super) fn monitor() -> Monitor<'static> {
    Monitor { progress: std::io::stderr().is_terminal().then_some(&show), cancel: Some(&CANCEL) }
}

pub(super) fn watch_for_interrupt() {
    const GRACE: Duration = Duration::from_millis(300);
    // Without the handler, Ctrl-C still ends the process.
    let _ = ctrlc::set_handler(|| {
        CANCEL.cancel();
        // A job returns by itself, but a wait for input or for a lock would not. A file that is being
        // written gets longer, to be finished or cleared away.
        for _ in 0..30 {
            std::thread::sleep(GRACE);
            if !IS_WRITING.load(Ordering::SeqCst) {
                break;
            }
        }
        clear_progress();
        std::process::exit(super::INTERRUPTED);
    });
}

/// Fails after Ctrl-C.
pub(super) fn check() -> Result<()> {
    if CANCEL.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
}

/// Runs `write`, which replaces a file, so that Ctrl-C leaves no part of one behind.
pub(super) fn writing(write: impl FnOnce() -> Result<()>) -> Result<()> {
    IS_WRITING.store(true, Ordering::SeqCst);
    let written = check().and_then(|()| write());
    IS_WRITING.store(false, Ordering::SeqCst);
    written
}

pub(super) fn say(line: &str) {
    clear_progress();
    let _ = std::io::stderr().write_all(format!("{}\n", printable(&with_flags(line))).as_bytes());
}

/// The readers name an option as `` `key` `` or `` `key=value` ``. The command's user knows it as a flag.
fn with_flags(line: &str) -> String {
    let keys: Vec<String> = ReadOptions::default().specs().into_iter().map(|spec| spec.key).collect();
    let (mut shown, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once('`') {
        shown.push_str(before);
        let is_option = |text: &str| keys.iter().any(|key| text.split('=').next() == Some(key));
        // Users' own text stands in single quotes.
        match after.split_once('`').filter(|(text, _)| is_option(text) && !before.ends_with('\'')) {
            Some((option, after)) => {
                shown.push_str(&format!("--{}", option.replacen('=', " ", 1)));
                rest = after;
            }
            None => {
                shown.push('`');
                rest = after;
            }
        }
    }
    shown + rest
}

pub(super) fn note(note: &str) {
    say(&format!("note: {note}"));
}

pub(super) fn notes(notes: &[String]) {
    notes.iter().for_each(|text| note(text));
}

pub(super) fn clear_progress() {
    if let Some((_, bar)) = BAR.lock().unwrap_or_else(PoisonError::into_inner).take() {
        bar.finish_and_clear();
    }
}

fn show(progress: Progress) -> ControlFlow<()> {
    let mut shown = BAR.lock().unwrap_or_else(PoisonError::into_inner);
    let (last, bar) = shown.get_or_insert_with(|| (progress, styled(ProgressBar::no_length(), progress)));
    if (last.stage, last.total) != (progress.stage, progress.total) {
        *bar = styled(bar.clone(), progress);
    }
    *last = progress;
    bar.set_position(progress.done);
    ControlFlow::Continue(())
}

fn styled(bar: ProgressBar, Progress { stage, total, .. }: Progress) -> ProgressBar {
    let layout = if total > 0 {
        "{prefix:10} [{bar:40}] {percent:>3}% {elapsed}"
    } else {
        "{prefix:10} {spinner} {elapsed}"
    };
    let style = ProgressStyle::with_template(layout).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = bar.with_style(style.progress_chars("=> ")).with_prefix(stage.name());
    bar.set_length(total);
    bar
}
