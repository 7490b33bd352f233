//! What the trials of held-out people say: the calibration, the thresholds, the error rates and a person's spread.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::trials::{Claim, Means, Trials};
use crate::exec::{Exec, buffer};
use crate::matcher::GalleryOptions;
use crate::matcher::calibration::{
    Calibration, Evidence, Measurement, NonMated, RankedTrials, ThresholdCurve, fit_line,
};
use crate::matcher::points::PointMoments;
use crate::matcher::quality::{self, Spread, quantile, spread_of};
use crate::matcher::sizes::{Design, ProbeSize, SizeGrid};
use crate::plda::{Likelihood, RandomStream};
use crate::{Result, Stage};

/// About the most comparisons for each size of template: with attempts of one row, and of each larger size. The
/// first measure an FMR of 1 in 100,000.
const COMPARISONS: [usize; 2] = [1_000_000, 200_000];
/// More templates and probes of one person say little more.
const MOST_MEANS: [usize; 2] = [4, 48];
/// The share of a person's own rows that enrolment may call odd.
const ODD_RATE: f64 = 0.005;
/// The most rows of the enrolments and of the attempts whose error rates are reported.
const REPORTED_ROWS: [usize; 2] = [5, 4];

/// A matcher's errors on people who were held out of its training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldOutRates {
    /// The rows of an enrolment, all of one session.
    pub enrol_rows: usize,
    /// The rows of an attempt, all of another.
    pub probe_rows: usize,
    /// The equal error rate.
    pub eer: f64,
    /// The false non-match rate at the threshold for the default false match rate.
    pub fnmr: f64,
}

/// One fold's people, on the axes of that fold's model.
pub(super) struct FoldTrials {
    pub(super) trials: Trials,
    pub(super) between: Vec<f32>,
}

pub(super) struct Measured {
    pub(super) calibration: Calibration,
    pub(super) lowest_mated: Vec<f32>,
    pub(super) rates: Vec<HeldOutRates>,
}

/// `duplicates` are the pairs of classes, ascending, that are no impostors to each other. `earlier` is a
/// calibration of the same model among other people. Where the trials agree with it, the thresholds rest on both.
pub(super) fn calibrate(
    folds: &[FoldTrials],
    sizes: &SizeGrid,
    evidence: Evidence,
    duplicates: &[[usize; 2]],
    earlier: Option<&Calibration>,
    exec: &Exec,
) -> Result<Measured> {
    let (measured, probe_sizes) = (sizes.measured(), sizes.probe_rows.len());
    exec.stage(Stage::Validating, measured.len() * probe_sizes)?;
    let pairs = folds.iter().map(|fold| fold.trials.people.len().pow(2)).sum::<usize>().max(1);
    let templates_each = (COMPARISONS[1] / pairs).isqrt().clamp(1, MOST_MEANS[0]);
    let means = |design: Design, each: usize, first: usize| {
        folds.iter().map(|fold| fold.trials.means(design, each, first)).collect::<Result<Vec<Means>>>()
    };
    let templates =
        exec.map(measured.len(), || Ok(()), |(), size| means(measured[size].1, templates_each, 0))?;
    let probes_of = |(): &mut (), size: usize| {
        let each = (COMPARISONS[size.min(1)] / (pairs * templates_each)).clamp(1, MOST_MEANS[1]);
        let weight = sizes.probe_weight(ProbeSize(size));
        let likelihood = |fold: &FoldTrials| Likelihood::new(&fold.between, &sizes.template_weights, weight);
        let likelihoods = folds.iter().map(likelihood).collect::<Result<Vec<_>>>()?;
        Ok((means(Design::rows(sizes.rows_of(ProbeSize(size))), each, 1)?, likelihoods))
    };
    let probes = exec.map(probe_sizes, || Ok(()), probes_of)?;

    let measure = |non_mated: &mut NonMated, task: usize| {
        let ((probes, likelihoods), template) = (&probes[task / measured.len()], task % measured.len());
        let mut mated = Vec::new();
        for (fold, FoldTrials { trials, .. }) in folds.iter().enumerate() {
            let templates = (&templates[template][fold], measured[template].0);
            trials.compare(&likelihoods[fold], templates, &probes[fold], exec, |claim, score| {
                let Claim::NonMated(pair) = claim else { return buffer::push(&mut mated, score) };
                let [a, b] = pair.map(|person| trials.people[person].class);
                let is_duplicate = duplicates.binary_search(&[a.min(b), a.max(b)]).is_ok();
                if is_duplicate { Ok(()) } else { non_mated.push(score, [a, b]) }
            })?;
        }
        exec.advance(1)?;
        let (non_mated, people) = (non_mated.ranked()?, evidence.people());
        let mut curve = non_mated.thresholds(people)?;
        if let Some(earlier) = earlier.filter(|earlier| earlier.measured.len() == measured.len()) {
            let (other, others) =
                (&earlier.measurements[task / measured.len()][template].curve, earlier.evidence.people());
            if non_mated.agree_with(other, people)? {
                // The evidence for a low rate grows with the pairs of people.
                curve.pool(other, 1.0 / (1.0 + (people as f64 / others as f64).powi(2)));
            }
        }
        Ok(Outcome::new(mated, &non_mated, curve, evidence))
    };
    let outcomes = exec.map(probe_sizes * measured.len(), || Ok(NonMated::default()), measure)?;
    let by_probe_size = Vec::from_iter(outcomes.chunks(measured.len()));

    // A rate is reported only for sizes that needed no stand-ins.
    let sessions =
        folds.iter().flat_map(|fold| &fold.trials.people).filter(|person| person.sessions.len() > 1);
    let mut lengths = buffer::collect(sessions.flat_map(|it| &it.sessions).map(|rows| rows.len() as f64))?;
    let mut rates = Vec::new();
    if let Some(usual) = quantile(&mut lengths, 0.5) {
        let [enrol_rows, probe_rows] = REPORTED_ROWS.map(|most| most.min(usual as usize));
        let template = measured.partition_point(|(_, design)| design.rows <= enrol_rows) - 1;
        for probe in [ProbeSize::ONE, sizes.probe(probe_rows)] {
            let Outcome { eer, fnmr, .. } = by_probe_size[probe.0][template];
            let (enrol_rows, probe_rows) = (measured[template].1.rows, sizes.rows_of(probe));
            rates.push(HeldOutRates { enrol_rows, probe_rows, eer, fnmr });
        }
        rates.dedup();
    }
    let measurements = by_probe_size.iter().map(|row| row.iter().map(|it| it.measurement.clone()).collect());
    Ok(Measured {
        calibration: Calibration {
            evidence,
            measured: measured.iter().map(|&(size, _)| size).collect(),
            measurements: measurements.collect(),
            gives_ratios: true,
        },
        lowest_mated: by_probe_size[0].iter().map(|outcome| outcome.lowest_mated).collect(),
        rates,
    })
}

/// Of one size of template and one of attempt.
struct Outcome {
    measurement: Measurement,
    lowest_mated: f32,
    eer: f64,
    fnmr: f64,
}

impl Outcome {
    fn new(mut mated: Vec<f64>, non_mated: &RankedTrials, curve: ThresholdCurve, evidence: Evidence) -> Self {
        mated.sort_unstable_by(f64::total_cmp);
        let line = fit_line(&mated, non_mated, evidence.people());
        let share = |count: usize| count as f64 / mated.len().max(1) as f64;
        let fmr = GalleryOptions::default().target_fmr;
        let threshold = line.apply(curve.at(fmr)).max(evidence.least_ratio(fmr));
        Self {
            lowest_mated: mated
                .get((ODD_RATE * mated.len() as f64) as usize)
                .map_or(0.0, |&it| line.apply(it) as f32),
            eer: equal_error_rate(&mated, non_mated),
            fnmr: share(mated.partition_point(|&score| line.apply(score) < threshold)),
            measurement: Measurement { line, curve },
        }
    }
}

/// Of rising `mated` scores.
pub(super) fn equal_error_rate(mated: &[f64], non_mated: &RankedTrials) -> f64 {
    let errors = |(below, &score)| (below as f64 / mated.len() as f64).max(non_mated.rate_from(score));
    mated.iter().enumerate().map(errors).fold(1.0, f64::min)
}

/// How far one person's rows spread, from any of their sessions. `None` if nobody's differ.
pub(super) fn spread(
    folds: &[FoldTrials],
    sizes: &SizeGrid,
    evidence: Evidence,
    seed: u64,
) -> Result<Option<Spread>> {
    /// About so many sets of rows are drawn of each size.
    const SETS: usize = 2000;
    let people: usize = folds.iter().map(|fold| fold.trials.people.len()).sum();
    let (mut own, random) =
        (Vec::from_iter(sizes.probes().map(|_| Vec::new())), &mut RandomStream::Rows.stream(seed));
    for FoldTrials { trials, between } in folds {
        for person in &trials.people {
            let mut rows = buffer::collect(person.sessions.iter().cloned().flatten())?;
            for _ in 0..SETS.div_ceil(people).min(rows.len() / 2) {
                let (mut points, largest) = (PointMoments::EMPTY, sizes.rows_of(ProbeSize(own.len() - 1)));
                let drawn = rows.partial_shuffle(random, largest).0;
                for (size, spreads) in sizes.probes().zip(&mut own) {
                    for &row in drawn.iter().take(sizes.rows_of(size).max(2)).skip(points.rows) {
                        points.add_point(trials.point(row));
                    }
                    buffer::push(spreads, points.spread(between).into())?;
                }
            }
        }
    }
    let strangers =
        folds.iter().map(|fold| f64::from(spread_of(&fold.between, fold.trials.total_variances())));
    Ok(quality::fit::spread(&mut own, strangers.sum::<f64>() / folds.len() as f64, evidence.people()))
}
