//! The score of a probe against a template, and the threshold that it has to reach.

use super::embedding::Embedding;
use super::gaps::raw_score_without;
use super::probe::Probe;
use super::template::Template;
use super::{Matcher, Threshold};

/// The log likelihood ratio.
pub(super) fn score(matcher: &Matcher, template: &Template, probe: &Probe) -> f64 {
    let line = matcher.likelihood(probe.size).lines[matcher.size_of(template).index()];
    // The line's offset makes up for what the model gets wrong in each column.
    line.apply(raw_score(matcher, template, probe))
        - share_left_out(matcher, template, probe) * f64::from(line.offset)
}

/// The model's own score of one row, which the forests' votes are joined with.
pub(super) fn raw_score_of_row(matcher: &Matcher, template: &Template, row: Embedding) -> f64 {
    raw_score(matcher, template, &Probe::of_rows(matcher, [row]))
}

fn raw_score(matcher: &Matcher, template: &Template, probe: &Probe) -> f64 {
    let (likelihood, person) = (matcher.likelihood(probe.size), matcher.reference(template));
    match template.gaps | probe.gaps {
        0 => likelihood.raw_score(person, probe.as_slices()),
        gaps => raw_score_without(gaps, &matcher.embedder().plda, likelihood, person, probe.as_slices()),
    }
}

/// The threshold of that score for the rate `fmr`.
pub(super) fn threshold(matcher: &Matcher, template: &Template, probe: &Probe, fmr: f64) -> Threshold {
    let mut threshold = matcher.threshold_at(fmr, matcher.size_of(template), probe.size);
    // It was measured with every column. With half of them it becomes ln(1 / FMR), which holds for any
    // likelihood ratio by Markov's inequality.
    let share = (2.0 * share_left_out(matcher, template, probe)).min(1.0);
    if share > 0.0 {
        threshold.score += share * (-libm::log(fmr) - threshold.score).max(0.0);
    }
    threshold
}

fn share_left_out(matcher: &Matcher, template: &Template, probe: &Probe) -> f64 {
    f64::from((template.gaps | probe.gaps).count_ones()) / matcher.columns() as f64
}
