//! Comparing every probe with every template, and counting the errors.

use super::BiometricEvaluation;
use super::cast::Cast;
use crate::data::Panel;
use crate::exec::{Exec, buffer};
use crate::matcher::{BATCH, Cohort, GalleryOptions, Matcher, Points};
use crate::metrics::{Comparisons, Searches};
use crate::{Result, Stage};

/// The scores from which each template accepts.
struct Limits {
    verify: Vec<f64>,
    identify: Vec<f64>,
}

/// One thread's counts.
struct Tally {
    comparisons: Comparisons,
    /// Its scores are margins over the thresholds, which differ with the number of enrolment rows.
    searches: Searches,
    false_matches: usize,
    false_non_matches: usize,
}

impl Tally {
    fn add(&mut self, scores: &mut [f64], mate: Option<usize>, limits: &Limits) -> Result<()> {
        let matches = scores.iter().zip(&limits.verify).filter(|(score, limit)| score >= limit).count();
        let Some(mate) = mate else {
            self.false_matches += matches;
            self.comparisons.add_non_mated(scores)?;
            scores.iter_mut().zip(&limits.identify).for_each(|(score, limit)| *score -= limit);
            return self.searches.add(scores, None);
        };
        let accepted = scores[mate] >= limits.verify[mate];
        self.false_matches += matches - usize::from(accepted);
        self.false_non_matches += usize::from(!accepted);
        self.comparisons.add_non_mated(&scores[..mate])?;
        self.comparisons.add_non_mated(&scores[mate + 1..])?;
        self.searches.add(scores, Some(mate))?;
        self.searches.mated.last_mut().into_iter().for_each(|(_, score)| *score -= limits.identify[mate]);
        Ok(())
    }

    fn merge(&mut self, mut other: Self) -> Result<()> {
        self.false_matches += other.false_matches;
        self.false_non_matches += other.false_non_matches;
        buffer::reserve(&mut self.searches.mated, other.searches.mated.len())?;
        buffer::reserve(&mut self.searches.non_mated, other.searches.non_mated.len())?;
        self.searches.mated.append(&mut other.searches.mated);
        self.searches.non_mated.append(&mut other.searches.non_mated);
        self.comparisons.merge(&other.comparisons)
    }
}

pub(super) fn compare(
    matcher: &Matcher,
    cells: &Panel,
    cast: &Cast,
    targets: &GalleryOptions,
    exec: &Exec,
) -> Result<BiometricEvaluation> {
    let points = Points::new(matcher, cells, exec)?;
    let people = cast.templates.len();
    let (verify_fmr, identify_fmr) = (targets.target_fmr, targets.fmr_among(people));
    let mut sizes = buffer::collect(cast.templates.iter().map(|rows| rows.len() as u64))?;
    let limits =
        |fmr| sizes.iter().map(|&rows| Ok(matcher.threshold(fmr, rows)?.score)).collect::<Result<_>>();
    let limits = Limits { verify: limits(verify_fmr)?, identify: limits(identify_fmr)? };

    let comparisons = Comparisons::new(&mated_scores(&points, cast, exec)?)?;
    let cohort = points.enrol(cast.templates.iter().map(Vec::as_slice))?;
    let tally = tally(&cohort, cast, &limits, &comparisons, exec)?;
    let det = tally.comparisons.det()?;
    let median = *sizes.select_nth_unstable(people / 2).1;
    Ok(BiometricEvaluation {
        training_people: 0,
        enrolled_people: people,
        strangers: cast.strangers,
        fmr: tally.false_matches as f64 / det.non_mated as f64,
        fnmr: tally.false_non_matches as f64 / det.mated as f64,
        fpir: tally.searches.fpir(0.0),
        fnir: tally.searches.fnir(0.0, 1).unwrap_or(1.0),
        cmc: tally.searches.cmc(people)?,
        verify_threshold: matcher.threshold(verify_fmr, median)?,
        identify_threshold: matcher.threshold(identify_fmr, median)?,
        det,
        notes: Vec::new(),
    })
}

/// By the same arithmetic as the other scores, so that rounding never breaks a tie with one.
fn mated_scores(points: &Points, cast: &Cast, exec: &Exec) -> Result<Vec<f64>> {
    let mut scores = buffer::with_capacity(cast.probes.len())?;
    for probes in cast.probes.chunk_by(|a, b| a.1 == b.1).flat_map(|probes| probes.chunks(BATCH)) {
        let Some(mate) = probes[0].1 else { continue };
        let own = &mut [0.0; BATCH][..probes.len()];
        points
            .enrol([cast.templates[mate].as_slice()].into_iter())?
            .score(probes.iter().map(|probe| probe.0), own);
        scores.extend_from_slice(own);
        exec.check()?;
    }
    Ok(scores)
}

fn tally(
    cohort: &Cohort,
    cast: &Cast,
    limits: &Limits,
    comparisons: &Comparisons,
    exec: &Exec,
) -> Result<Tally> {
    let people = cast.templates.len();
    let empty = || Tally {
        comparisons: comparisons.clone(),
        searches: Searches::default(),
        false_matches: 0,
        false_non_matches: 0,
    };
    exec.stage(Stage::Validating, cast.probes.len())?;
    let scratch = || Ok((empty(), buffer::table(BATCH, people)?));
    let parts = exec.for_each(cast.probes.chunks(BATCH), scratch, |(tally, scores), probes| {
        cohort.score(probes.iter().map(|probe| probe.0), scores);
        for (scores, &(_, mate)) in scores.chunks_mut(people).zip(probes) {
            tally.add(scores, mate, limits)?;
            exec.check()?;
        }
        exec.advance(probes.len())
    })?;
    let mut whole = empty();
    parts.into_iter().try_for_each(|(part, _)| whole.merge(part))?;
    Ok(whole)
}
