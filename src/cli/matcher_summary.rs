//! A matcher's settings, thresholds and held-out rates, as a table and as JSON.

use serde_json::{Value, json};

use crate::matcher::{GalleryOptions, HeldOutRates, Matcher, Threshold};
use crate::report::{Table, percent};

/// The size of template whose thresholds a summary shows.
const SHOWN_ROWS: u64 = 5;

/// A matcher's thresholds at a gallery's default targets, for a person enrolled from [`SHOWN_ROWS`] rows.
fn default_thresholds(matcher: &Matcher) -> [Option<Threshold>; 2] {
    let targets = GalleryOptions::default();
    let forgery = matcher.forgery_threshold(targets.forgery_rate(), SHOWN_ROWS);
    [matcher.threshold(targets.target_fmr, SHOWN_ROWS).ok(), forgery.ok().flatten()]
}

pub(super) fn add_facts(facts: &mut Table, matcher: &Matcher) {
    let (rank, shrinkage, fingerprint) = (matcher.rank(), matcher.shrinkage(), matcher.fingerprint());
    facts.fact("matcher", format!("{rank} axes, shrinkage {shrinkage:.3}, fingerprint {fingerprint:08x}"));
    let columns = if matcher.uses_normal_scores() { "normal scores" } else { "the columns' own shapes" };
    let length = if matcher.normalises_length() { "with" } else { "without" };
    facts.fact("PLDA", format!("on {columns}, {length} length normalisation"));
    facts.fact("a session's share", format!("{} of a person's variance", percent(matcher.session_share())));
    for (name, threshold) in
        ["verify threshold", "forgery threshold"].into_iter().zip(default_thresholds(matcher))
    {
        let Some(threshold @ Threshold { score, fmr, people, people_needed }) = threshold else { continue };
        facts.fact(
            name,
            format!("{score:.2} for a rate of {}, and a template of {SHOWN_ROWS} rows", percent(fmr)),
        );
        facts.fact(
            "  evidence",
            match threshold.is_measured() {
                true => format!("measured on {people} held-out people"),
                false => {
                    format!("extrapolated by a model from {people} held-out people; measuring it takes {people_needed}")
                }
            },
        );
    }
    for &HeldOutRates { enrol_rows, probe_rows, eer, fnmr } in matcher.held_out_rates() {
        let rows = if probe_rows == 1 { "1 row".into() } else { format!("{probe_rows} rows") };
        facts.fact(
            &format!("held out, {rows}"),
            format!(
                "EER {}, FNMR {} at the threshold; enrolled from {enrol_rows}",
                percent(eer),
                percent(fnmr)
            ),
        );
    }
}

pub(super) fn to_json(matcher: &Matcher) -> Value {
    let [verify, forgery] = default_thresholds(matcher);
    json!({
        "rank": matcher.rank(),
        "shrinkage": matcher.shrinkage(),
        "fingerprint": format!("{:08x}", matcher.fingerprint()),
        "normal_scores": matcher.uses_normal_scores(),
        "length_normalisation": matcher.normalises_length(),
        "session_share": matcher.session_share(),
        "held_out_rates": matcher.held_out_rates(),
        "template_rows": SHOWN_ROWS,
        "verify_threshold": verify,
        "forgery_threshold": forgery,
    })
}
