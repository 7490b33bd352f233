//! Finding one person under two ids.

use serde::{Deserialize, Serialize};

use super::Gallery;
use super::best::{BATCH, Query};
use super::roster::Person;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::matcher::probe::Probe;
use crate::matcher::{Matcher, Threshold};
use crate::plda::TemplateSize;
use crate::{Monitor, Result, Stage};

/// Two ids that look like one person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Duplicate {
    /// In ascending order.
    pub ids: [String; 2],
    /// The log likelihood ratio of their being one person.
    pub score: f64,
    /// What it had to reach. Its rate is that of one pair.
    pub threshold: Threshold,
}

/// One person's template, as a probe against the others.
struct Twin<'a> {
    matcher: &'a Matcher,
    person: &'a Person,
    probe: Probe,
    fmr: f64,
}

impl Query for Twin<'_> {
    type Verdict = Threshold;

    fn probe(&self) -> &Probe {
        &self.probe
    }

    fn floor(&self, size: TemplateSize) -> f64 {
        self.matcher.threshold_at(self.fmr, size, self.probe.size).score
    }

    /// A pair is judged once. The lighter template is its probe, since an attempt counts as a few rows at most.
    fn admit(&self, score: f64, other: &Person) -> Option<Threshold> {
        let (own, template) = (&self.person.enrolment.template, &other.enrolment.template);
        let is_probe = (own.weight, &self.person.id) < (template.weight, &other.id);
        let threshold = is_probe.then(|| self.matcher.threshold_for(template, &self.probe, self.fmr))?;
        (score >= threshold.score).then_some(threshold)
    }
}

impl Gallery {
    /// A value for the `false_pairs` of [`duplicates`](Self::duplicates): one gallery in ten shows a false pair.
    pub const FALSE_PAIRS: f64 = 0.1;

    /// The pairs of ids that look like one person, best first.
    ///
    /// `false_pairs` is how many pairs of different people to expect in the list, over the whole gallery. It takes a
    /// search for each person, on `threads` threads (0 is one a core), so its time grows with the square of their
    /// number. Other threads may use the gallery meanwhile.
    pub fn duplicates(&self, false_pairs: f64, threads: usize, monitor: &Monitor) -> Result<Vec<Duplicate>> {
        ensure!(
            false_pairs > 0.0 && false_pairs.is_finite(),
            Argument,
            "the false pairs to expect are a number above 0, not {false_pairs}"
        );
        ensure!(
            !self.implied_fmr().is_far_above,
            Data,
            "the gallery's own people imply an FMR far above the target, so most pairs would be false; adapt the matcher \
             and convert the gallery first"
        );
        let ids = self.ids()?;
        let pairs = 0.5 * ids.len() as f64 * ids.len().saturating_sub(1) as f64;
        let fmr = (false_pairs / pairs).clamp(f64::MIN_POSITIVE, 0.5);
        let found = self.run_searches(ids.len(), threads, monitor, |exec: &Exec| {
            exec.stage(Stage::Predicting, ids.len())?;
            let find = |found: &mut Vec<Duplicate>, ids: &[String]| {
                self.find_twins(ids, fmr, found)?;
                exec.advance(ids.len())
            };
            exec.for_each(ids.chunks(BATCH), || Ok(Vec::new()), find)
        })?;
        let mut found = buffer::collect(found.into_iter().flatten())?;
        found.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.ids.cmp(&b.ids)));
        Ok(found)
    }

    fn find_twins(&self, ids: &[String], fmr: f64, found: &mut Vec<Duplicate>) -> Result<()> {
        let (matcher, roster) = (&*self.matcher, self.read());
        let twins = buffer::collect(ids.iter().filter_map(|id| roster.person(id)).map(|person| Twin {
            matcher,
            person,
            probe: matcher.probe_like(&person.enrolment.template),
            fmr,
        }))?;
        for (twin, others) in twins.iter().zip(roster.best(matcher, &twins, usize::MAX)?) {
            for other in others {
                let mut ids = [twin.person, other.person].map(|person| person.id.clone());
                ids.sort_unstable();
                buffer::push(found, Duplicate { ids, score: other.score, threshold: other.verdict })?;
            }
        }
        Ok(())
    }
}
