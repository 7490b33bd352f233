//! A matcher for another device or site, from field rows and without the training data.

use std::collections::HashSet;

use super::held_out::HeldOutPeople;
use super::trials::Trials;
use super::{FoldedPeople, Models, Trained, settings};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::matcher::calibration::Evidence;
use crate::matcher::embedding::Embedder;
use crate::matcher::quality::{self, QualityLimits};
use crate::matcher::{Learnt, Matcher};
use crate::options::Count;
use crate::plda::{self, Parameters, Plda, TrainingSet};
use crate::{Dataset, Labels, Result};

/// Fewer rows place the columns' quantiles worse than most changes of device do.
const FEWEST_ROWS: usize = 100;
/// Fewer people measure no threshold.
const FEWEST_PEOPLE: usize = 20;
/// Unlabelled rows are taken to be so many of each person, which sets how far later values may exceed theirs.
const ROWS_A_PERSON: i64 = 10;
/// The weights of the field's covariances that held-out people choose among.
const FIELD_SHARES: [f64; 4] = [0.0, 0.15, 0.4, 0.7];
/// A weight above 0 must gain by so many, since the old thresholds then no longer help to set the new ones.
const STANDARD_ERRORS: f64 = 3.0;

/// `data` has the columns that `old` needs. If it has labels, the result is also measured anew.
pub(crate) fn adapt(old: &Matcher, data: &Dataset, seed: u64, exec: &Exec) -> Result<Trained> {
    ensure!(
        !old.learnt.middle_ranges.is_empty(),
        Argument,
        "a matcher of release 0.2.0 or earlier cannot be adapted; train a new one, and convert its galleries"
    );
    check_rows(old, data, exec)?;
    let every_column = |data: &Dataset| buffer::collect(0..data.columns());
    let Some(labels) = data.labels() else {
        let people = buffer::collect((0..data.rows() as i64).map(|row| row / ROWS_A_PERSON))?;
        let data = data.clone().with_labels(Labels::from_integers(&people)?)?.learnable()?;
        return with_new_columns(old, &TrainingSet::load(&data, every_column(&data)?, seed, exec)?);
    };
    let (people, forgeries) = (labels.counts()?.iter().filter(|&&rows| rows > 0).count(), data.forgeries()?);
    ensure!(
        people >= FEWEST_PEOPLE,
        Data,
        "adapting with labels takes at least {FEWEST_PEOPLE} people, not {people}"
    );
    ensure!(
        forgeries.rows() > 0 || !old.checks_forgeries(),
        Data,
        "this matcher checks for forgeries, so labelled rows must include some; or adapt it without labels"
    );
    let rows = FoldedPeople::load(data, &forgeries, Count::Auto, seed, &every_column, exec)?;
    let models = |set: &TrainingSet, shares: &[f64]| {
        let plda = refitted(old, set)?;
        let mut points = buffer::table(set.cells.rows(), plda.axis_count())?;
        plda.project(&plda.transform().table(&set.cells, exec)?, &mut points);
        let statistics = set.statistics(&points, rows.has_sessions, exec)?;
        shares.iter().map(|&share| plda::adapted(&plda, &statistics, share, exec)).collect::<Result<Vec<_>>>()
    };

    let mut losses = FIELD_SHARES.map(|_| Vec::new());
    for fold in rows.first_round() {
        let people = &fold.people[..fold.people.len().min(settings::PEOPLE)];
        let held = HeldOutPeople::load(&fold.held, people, rows.has_sessions, settings::ROWS, seed, exec)?;
        for (loss, plda) in losses.iter_mut().zip(models(&fold.kept, &FIELD_SHARES)?) {
            let embedder = Embedder { plda, limits: quality::fit::value_limits(&fold.kept)? };
            let (trials, _) =
                Trials::of_usual(&embedder, embedder.many(&held.cells, exec)?, &held.people, 0.0)?;
            loss.extend(settings::losses(&trials, embedder.plda.between(), exec)?);
        }
    }
    let better =
        losses.iter().zip(FIELD_SHARES).filter(|(own, _)| settings::gains(&losses[0], own, STANDARD_ERRORS));
    let sums = better.map(|(own, share)| (own.iter().sum::<f64>(), share));
    let best = sums.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, share)| share);
    let model = |set: &TrainingSet| Ok(models(set, &[best])?.remove(0));
    let models = Models {
        plda: model(&rows.whole)?,
        of_folds: exec.map(rows.folds.len(), || Ok(()), |(), fold| model(&rows.folds[fold].kept))?,
        sizes: old.learnt.sizes.clone(),
        known_session_share: if rows.has_sessions { old.session_share() } else { 0.0 },
    };
    rows.measure(models, (best == 0.0).then_some(&old.learnt.calibration), exec)
}

/// Fails unless there are enough different rows, and values of each column that the training rows had.
fn check_rows(old: &Matcher, data: &Dataset, exec: &Exec) -> Result<()> {
    let (cells, mut row) = (data.panel(exec)?, vec![0.0; data.columns()]);
    let (mut different, mut is_empty) = (HashSet::new(), vec![true; data.columns()]);
    for index in 0..cells.rows() {
        cells.read_rows(index..index + 1, &mut row);
        is_empty.iter_mut().zip(&row).for_each(|(is_empty, value)| *is_empty &= !value.is_finite());
        if different.len() < FEWEST_ROWS {
            different.insert(Vec::from_iter(row.iter().map(|value| value.to_bits())));
        }
    }
    let had_values = |column: usize| !old.embedder().limits.common.is_single_value(column);
    if let Some(column) = (0..data.columns()).find(|&column| is_empty[column] && had_values(column)) {
        fail!(Data, "{} has no value in any of the rows", old.layout.name(column));
    }
    let count = different.len();
    ensure!(
        count >= FEWEST_ROWS,
        Data,
        "adapting takes at least {FEWEST_ROWS} rows that differ, not {count}"
    );
    Ok(())
}

/// The old model, on columns that are brought to the shapes of its training rows.
fn refitted(old: &Matcher, field: &TrainingSet) -> Result<Plda> {
    let plda = &old.embedder().plda;
    let transform = plda.transform().refitted(&old.learnt.middle_ranges, &field.marginals);
    Parameters { transform, ..plda.parameters.clone() }.try_into()
}

/// The thresholds stay, but no longer count as measured.
fn with_new_columns(old: &Matcher, field: &TrainingSet) -> Result<Trained> {
    let QualityLimits { possible, common, least_present, .. } = quality::fit::value_limits(field)?;
    let limits = QualityLimits { possible, common, least_present, ..old.embedder().limits.clone() };
    let mut learnt = Learnt {
        embedder: Embedder { plda: refitted(old, field)?, limits },
        rates: Vec::new(),
        middle_ranges: field.marginals.iter().map(|marginal| marginal.middle_range).collect(),
        ..old.learnt.clone()
    };
    learnt.calibration.evidence = Evidence::Pairs { people: 0, share: 1.0 };
    learnt.forgery.iter_mut().for_each(|detector| detector.thresholds.evidence = Evidence::People(0));
    learnt.fingerprint = learnt.checksum()?;
    Ok(Trained {
        matcher: learnt.try_into()?,
        columns: field.columns.clone(),
        has_sessions: false,
        duplicates: Vec::new(),
    })
}
