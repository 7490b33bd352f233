//! Training, cross-validated over people. Each fold screens its own columns. The held-out people choose the
//! settings of the model, and their trials then calibrate its scores and set its thresholds. The final model learns
//! from everyone, unless there are enough people to leave the held-out ones out for good.

mod adaptation;
mod conversion;
mod duplicates;
mod folds;
mod held_out;
mod measure;
mod sessions;
mod settings;
mod trials;

pub(crate) use self::adaptation::adapt;
pub use self::conversion::ConversionRates;
pub(super) use self::conversion::Converter;
pub(super) use self::folds::PeopleFold;
use self::folds::{Partition, Select};
use self::held_out::{Budget, HeldOutPeople};
pub use self::measure::HeldOutRates;
use self::measure::{FoldTrials, Measured};
use self::settings::{Settings, TransformedSet};
use self::trials::Trials;
use super::calibration::{Calibration, Evidence, ThresholdCurve};
use super::embedding::{Embedder, Quality};
use super::forgery::train as forgery;
use super::quality::{self, Spread};
use super::sizes::SizeGrid;
use super::{Learnt, Matcher, MatcherOptions};
use crate::data::copies;
use crate::data::people;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::options::Count;
use crate::plda::{Likelihood, Plda, TemplateSize, TrainingSet};
use crate::{Dataset, Options, Result, Stage};

/// The share of a person's variance that is taken to be their session's where it cannot be measured. Real sets have
/// up to 0.5.
const ASSUMED_SESSION_SHARE: f64 = 0.3;
/// A measured share is kept within these: the training sessions may have been more alike than later ones will be.
const SESSION_SHARES: (f64, f64) = (0.2, 0.8);
/// The held-out rows of a fold: eight for each of 2,000 people, and enough of a session for the largest attempt.
const HELD_OUT_ROWS: Budget = Budget { rows: 16_000, session_rows: 16 };

pub(crate) struct Trained {
    pub(crate) matcher: Matcher,
    /// The places of its columns in the training data.
    pub(crate) columns: Vec<usize>,
    /// Whether the groups were sessions enough to be measured.
    pub(crate) has_sessions: bool,
    /// The pairs of classes that look like one person.
    pub(crate) duplicates: Vec<[usize; 2]>,
}

/// Trains a matcher on the columns that `select` chooses.
///
/// `select` is called for the matcher, and again for each fold without its held-out people.
pub(crate) fn fit<'a>(
    data: &Dataset<'a>,
    forgeries: &Dataset<'a>,
    options: &MatcherOptions,
    seed: u64,
    select: Select,
    exec: &Exec,
) -> Result<Trained> {
    options.validate()?;
    ensure!(
        forgeries.rows() == 0 || options.threshold_people != Count::Off,
        Option,
        "learning from forgeries takes held-out people, but threshold-people is off"
    );
    let rows = FoldedPeople::load(data, forgeries, options.threshold_people, seed, select, exec)?;
    let FoldedPeople { whole, folds, has_sessions, .. } = &rows;
    let rule = Settings::rule_of_thumb(whole, options);
    let (settings, mut of_folds) =
        settings::choose(rule, rows.searched(), (options, *has_sessions), seed, exec)?;
    let later = &folds[of_folds.len()..];
    let estimate = |rows: &TrainingSet| TransformedSet::new(rows, &settings, *has_sessions, exec);
    // Task 0 is the final model. One that never saw the held-out people is the first fold's.
    let fit = |task: usize| {
        let set = estimate(task.checked_sub(1).map_or(whole, |fold| &later[fold].kept))?;
        let is_needed = task > 0 || rows.partition.never_trained_on().is_none();
        Ok((is_needed.then(|| set.fit(&settings, exec)).transpose()?, set.estimator.session_share))
    };
    let mut fitted = Vec::new();
    // A task that is left over runs by itself, and so has every thread.
    for first in (0..=later.len()).step_by(exec.threads()) {
        let count = exec.threads().min(1 + later.len() - first);
        fitted.extend(exec.map(count, || Ok(()), |(), task| fit(first + task))?);
    }
    let (of_whole, session_share) = fitted.remove(0);
    of_folds.extend(fitted.into_iter().filter_map(|(plda, _)| plda));
    let plda = of_whole.unwrap_or_else(|| of_folds[0].clone());
    let measured_share = session_share.map(|share| share.clamp(0.0, SESSION_SHARES.1));
    let sizes =
        SizeGrid::new(measured_share.map_or(ASSUMED_SESSION_SHARE, |share| share.max(SESSION_SHARES.0)));
    rows.measure(
        Models { plda, of_folds, sizes, known_session_share: measured_share.unwrap_or(0.0) },
        None,
        exec,
    )
}

/// Labelled rows, divided into folds of people.
struct FoldedPeople<'a> {
    data: Dataset<'a>,
    forgeries: Dataset<'a>,
    has_sessions: bool,
    partition: Partition,
    /// The final model's rows.
    whole: TrainingSet<'a>,
    folds: Vec<PeopleFold<'a>>,
    seed: u64,
}

/// The final model, and one that has not seen each fold's people.
struct Models {
    plda: Plda,
    of_folds: Vec<Plda>,
    sizes: SizeGrid,
    /// The share of a person's variance that was measured to be their session's, or 0. That in `sizes` may be assumed.
    known_session_share: f64,
}

impl<'a> FoldedPeople<'a> {
    fn load(
        data: &Dataset<'a>,
        forgeries: &Dataset<'a>,
        held_out: Count,
        seed: u64,
        select: Select,
        exec: &Exec,
    ) -> Result<Self> {
        let data =
            sessions::with_own_groups(copies::removed(&copies::marked(&data.learnable()?, &[], exec)?)?)?;
        let returning = sessions::returning(&data)?;
        let partition = Partition::draw(&data, forgeries, returning.as_deref(), held_out, seed)?;
        let [training, _] = people::split(&data, partition.never_trained_on().unwrap_or_default())?;
        let whole = TrainingSet::load(&training, select(&training)?, seed, exec)?;
        sessions::check_variation(&whole)?;
        let folds = partition.load(&data, &whole, select, seed, exec)?;
        exec.stage(Stage::Validating, 0)?;
        Ok(Self {
            data,
            forgeries: forgeries.clone(),
            has_sessions: returning.is_some(),
            partition,
            whole,
            folds,
            seed,
        })
    }

    fn first_round(&self) -> &[PeopleFold<'a>] {
        &self.folds[..self.partition.folds_a_round]
    }

    /// The folds that settings are tried on.
    fn searched(&self) -> &[PeopleFold<'a>] {
        /// More people cost a model for each setting, and seldom change the choice.
        const ENOUGH_PEOPLE: usize = 100;
        let round = self.first_round();
        &round[..round.first().map_or(0, |fold| ENOUGH_PEOPLE.div_ceil(fold.people.len()).min(round.len()))]
    }

    /// Calibrates `models` on the held-out people, and sets the thresholds and limits.
    fn measure(&self, models: Models, earlier: Option<&Calibration>, exec: &Exec) -> Result<Trained> {
        let &Self { ref data, ref forgeries, ref whole, ref folds, has_sessions, seed, .. } = self;
        let Models { plda, of_folds, sizes, known_session_share } = models;
        let mut learnt = unmeasured(plda, sizes, whole)?;
        let embed = |embedder: &Embedder,
                     data: &Dataset,
                     people: &[usize]|
         -> Result<(Trials, Vec<Quality>)> {
            let held = HeldOutPeople::load(data, people, has_sessions, HELD_OUT_ROWS, seed, exec)?;
            Trials::of_usual(embedder, embedder.many(&held.cells, exec)?, &held.people, known_session_share)
        };
        let embedder = |(fold, plda): (&PeopleFold, Plda)| {
            Ok(Embedder { plda, limits: quality::fit::value_limits(&fold.kept)? })
        };
        let embedders = folds.iter().zip(of_folds).map(embedder).collect::<Result<Vec<_>>>()?;
        let everyone =
            buffer::collect(self.first_round().iter().flat_map(|fold| fold.people.iter().copied()))?;
        let (mut duplicates, mut qualities) = (Vec::new(), Vec::new());
        if !folds.is_empty() {
            let (trials, _) = embed(&learnt.embedder, &data.select_columns(&whole.columns)?, &everyone)?;
            duplicates = duplicates::find(&trials, learnt.embedder.plda.between(), &learnt.sizes, exec)?;

            let mut trials = Vec::new();
            for (fold, embedder) in folds.iter().zip(&embedders) {
                let (of_fold, of_rows) = embed(embedder, &fold.held, &fold.people)?;
                trials.push(FoldTrials { trials: of_fold, between: embedder.plda.between().to_vec() });
                buffer::reserve(&mut qualities, of_rows.len())?;
                qualities.extend(of_rows);
            }
            let evidence = self.partition.evidence();
            Measured {
                calibration: learnt.calibration,
                lowest_mated: learnt.lowest_mated,
                rates: learnt.rates,
            } = measure::calibrate(&trials, &learnt.sizes, evidence, &duplicates, earlier, exec)?;
            learnt.spread = measure::spread(&trials, &learnt.sizes, evidence, seed)?.unwrap_or(learnt.spread);
            quality::fit::set_row_limits(&mut learnt.embedder.limits, &qualities, forgeries.rows() > 0)?;
        }
        learnt.embedder.limits.lengths[0] =
            quality::fit::least_length(&learnt.embedder, whole, &qualities, everyone.len(), exec)?;
        if forgeries.rows() > 0 {
            let rows = forgery::ForgeryRows { genuine: data.clone(), forged: forgeries.clone() };
            let forest = forgery::grow(&rows, &whole.columns, &learnt.embedder, seed, exec)?;
            learnt.forgery = Some(forgery::calibrate(
                forest,
                &rows,
                self.first_round(),
                &embedders,
                &learnt.sizes,
                seed,
                exec,
            )?);
        }
        learnt.fingerprint = learnt.checksum()?;
        Ok(Trained { matcher: learnt.try_into()?, columns: whole.columns.clone(), has_sessions, duplicates })
    }
}

/// A matcher that rests on `plda` alone.
///
/// Non-mated likelihood ratios reach 1/r at a rate of at most r, by Markov's inequality. The model's own are
/// overconfident, so a threshold lies half way from there to the score that it expects of a true claim.
fn unmeasured(plda: Plda, sizes: SizeGrid, rows: &TrainingSet) -> Result<Learnt> {
    // The means of a few people lie closer to their own centre than later people's will.
    let of_new_people = rows.people as f64 / (rows.people - 1) as f64;
    let measured = Vec::from_iter(sizes.measured().into_iter().map(|(size, _)| size));
    let measurements = sizes.probes().map(|probe| {
        let likelihood = Likelihood::new(plda.between(), &sizes.template_weights, sizes.probe_weight(probe))?;
        let curve = |&size: &TemplateSize| {
            let expected = of_new_people * likelihood.expected_score(size);
            ThresholdCurve::from_fn(|surprisal| surprisal.midpoint(expected).max(surprisal)).into()
        };
        Ok(measured.iter().map(curve).collect())
    });
    let measurements = measurements.collect::<Result<_>>()?;
    let evidence = Evidence::Pairs { people: 0, share: 1.0 };
    Ok(Learnt {
        fingerprint: 0,
        spread: Spread::unmeasured(plda.between(), 1.0, &sizes),
        embedder: Embedder { limits: quality::fit::model_limits(rows, &plda)?, plda },
        sizes,
        lowest_mated: vec![0.0; measured.len()],
        calibration: Calibration { evidence, measured, measurements, gives_ratios: true },
        forgery: None,
        rates: Vec::new(),
        middle_ranges: rows.marginals.iter().map(|marginal| marginal.middle_range).collect(),
        earlier_scoring: None,
    })
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::{Labels, Matrix, Order};

    /// The people that each screen was shown.
    fn shown(people: usize, threshold_people: Count) -> Vec<usize> {
        let cells = (0..people * 6).map(|cell| libm::sin((cell * cell) as f64)).collect();
        let labels = Labels::from_integers(&(0..people as i64 * 2).map(|row| row / 2).collect::<Vec<_>>());
        let data = Dataset::new(Matrix::from_vec(cells, people * 2, 3, Order::RowMajor).unwrap());
        let data = data.unwrap().with_labels(labels.unwrap()).unwrap();
        let shown = RefCell::new(Vec::new());
        let select = |data: &Dataset| {
            shown.borrow_mut().push(data.rows() / 2);
            Ok(vec![2, 1])
        };
        let options = MatcherOptions { threshold_people, ..MatcherOptions::default() };
        Exec::inline(|exec| fit(&data, &data.forgeries()?, &options, 0, &select, exec)).unwrap();
        shown.into_inner()
    }

    #[test]
    fn thresholds_come_from_screens_that_never_saw_their_people() {
        assert_eq!(shown(120, Count::Auto), [120, 80, 80, 80]);
        assert_eq!(shown(40, Count::Exactly(10)), [40, 30]);
        assert_eq!(shown(3010, Count::Exactly(10)), [3000]);
    }
}
