//! What `verify` and `identify` share: which rows get one decision, and how decisions are printed.

use std::collections::HashMap;

use clap::{Arg, ArgMatches, Command};

use super::output::TextOutput;
use super::people::{self, Samples};
use super::{console, flags};
use crate::exec::{Exec, buffer};
use crate::matcher::{Decision, Reason};
use crate::{Labels, Matrix, Result, Stage};

pub(super) fn probe_rows() -> Arg {
    Arg::new("probe-rows")
        .long("probe-rows")
        .value_name("N")
        .value_parser(clap::builder::RangedU64ValueParser::<usize>::new().range(1..))
        .conflicts_with_all(["group", "groups"])
        .help("Make one decision from up to N consecutive rows of one label")
}

/// Adds the rows to read, and the flags about attempts and decisions.
pub(super) fn with_attempts(command: Command) -> Command {
    let reasons =
        flags::switch("reasons", "Also print each decision's reason, forgery score and its threshold");
    people::with_rows(command.arg(probe_rows()).arg(reasons)).mut_arg("group", |group| {
        group.help("The column whose equal values make one label's rows one attempt")
    })
}

/// The rows of each attempt, in the order of their first ones. No attempt mixes labels, or forgeries with others.
pub(super) fn divide(samples: &Samples, matches: &ArgMatches) -> Result<Vec<Vec<usize>>> {
    let index = |labels: Option<&Labels>, row: usize| labels.map(|labels| labels.indexes()[row]);
    let owner = |row: usize| (index(samples.data.labels(), row), samples.is_forged(row));
    let rows = buffer::collect(0..samples.data.rows())?;
    let Some(groups) = samples.data.groups() else {
        let most = matches.get_one("probe-rows").copied().unwrap_or(1);
        let runs = rows.chunk_by(|&a, &b| owner(a) == owner(b));
        return buffer::collect(runs.flat_map(|run| run.chunks(most)).map(<[usize]>::to_vec));
    };
    let (mut attempts, mut places) = (Vec::new(), HashMap::new());
    for row in rows {
        let place = *places.entry((groups.indexes()[row], owner(row))).or_insert(attempts.len());
        buffer::grow(&mut attempts, place + 1)?;
        buffer::push(&mut attempts[place], row)?;
    }
    Ok(attempts)
}

/// The results of `decide` on the first row and the values of each attempt.
pub(super) fn decide<R: Send>(
    samples: &Samples,
    attempts: &[Vec<usize>],
    decide: impl Fn(usize, &Matrix) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let work = samples.data.rows().saturating_mul(10 * samples.width);
    Exec::run(samples.threads, work, &console::monitor(), |exec| {
        exec.stage(Stage::Predicting, attempts.len())?;
        let one = |(): &mut (), at: usize| {
            exec.advance(1)?;
            decide(attempts[at][0], &samples.matrix(&attempts[at])?)
        };
        exec.map(attempts.len(), || Ok(()), one)
    })
}

/// Names the attempts that were rejected as unusual or mixed, from each one's first row and its reason.
pub(super) fn note_faults(attempts: impl Iterator<Item = (usize, Option<Reason>)> + Clone) {
    const LISTED: usize = 10;
    let faults = [
        (Reason::Unusual, "unusual (blank, in other units or mostly missing)"),
        (Reason::Mixed, "mixed (rows of several people)"),
    ];
    for (fault, name) in faults {
        let rows = attempts.clone().filter(|&(_, reason)| reason == Some(fault));
        let (count, listed) =
            (rows.clone().count(), Vec::from_iter(rows.take(LISTED).map(|(row, _)| (row + 1).to_string())));
        if count > 0 {
            let more = if count > LISTED { ", ..." } else { "" };
            console::note(&format!("rejected {count} as {name}, at data row {}{more}", listed.join(", ")));
        }
    }
}

/// Prints decisions as CSV.
pub(super) struct Printer {
    has_reasons: bool,
}

impl Printer {
    /// Writes the header.
    pub(super) fn start(out: &mut TextOutput, matches: &ArgMatches) -> Result<Self> {
        let has_reasons = matches.get_flag("reasons");
        out.cell("row,id,accepted,score,threshold");
        if has_reasons {
            out.cell("reason,forgery_score,forgery_threshold");
        }
        out.end().map(|()| Self { has_reasons })
    }

    pub(super) fn decision(
        &self,
        out: &mut TextOutput,
        row: usize,
        id: &str,
        decision: &Decision,
    ) -> Result<()> {
        let accepted = if decision.accepted { "true" } else { "false" };
        out.count(row + 1).text(id).cell(accepted).number(decision.score).number(decision.threshold.score);
        if self.has_reasons {
            out.cell(decision.reason.name());
            match decision.forgery {
                Some(check) => out.number(check.score).number(check.threshold.score),
                None => out.cell(","),
            };
        }
        out.end()
    }

    /// The line of a search that names nobody.
    pub(super) fn nobody(&self, out: &mut TextOutput, row: usize, fault: Option<Reason>) -> Result<()> {
        out.count(row + 1).cell(",false,,");
        if self.has_reasons {
            out.cell(fault.map_or("", Reason::name)).cell(",");
        }
        out.end()
    }
}
