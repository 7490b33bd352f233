//! Training, cross-validated over people. Each fold screens its own columns. The held-out people choose the
//! settings of the open-set model, and then give the non-mated and forgery scores that set its thresholds.
//! The final model learns from everyone, unless there are enough people to leave the held-out ones out for
//! good.

mod calibration;
mod classifier;
mod discriminant;
mod draw;
mod embedded_fold;
mod folds;
mod forgery;
mod settings;
mod spectrum;
mod training_set;

use self::embedded_fold::EmbeddedFold;
use self::folds::{Fold, Partition, Select};
use self::training_set::TrainingSet;
use super::classifier::KnownClasses;
use super::embedding::Embedder;
use super::limits::Limits;
use super::plda::Plda;
use super::thresholds::{TEMPLATE_ROWS, Thresholds};
use super::{Learnt, Matcher, MatcherOptions};
use crate::data::people;
use crate::exec::Exec;
use crate::options::Count;
use crate::{Dataset, Options, Result, Stage};

/// Trains a matcher on the columns that `select` chooses, and returns those too.
///
/// `select` is called for the matcher, and again for each fold without its held-out people.
pub(crate) fn fit(
    data: &Dataset,
    forgeries: &Dataset,
    options: &MatcherOptions,
    seed: u64,
    select: Select,
    exec: &Exec,
) -> Result<(Matcher, Vec<usize>)> {
    options.validate()?;
    let data = data.learnable()?;
    let partition = Partition::draw(&data, forgeries, options.threshold_people, seed)?;
    let [training, _] = people::split(&data, partition.never_trained_on().unwrap_or_default())?;
    let training_set = TrainingSet::load(&training, select(&training)?, seed, exec)?;
    let only_classifies = options.threshold_people == Count::Off;
    if !only_classifies {
        training_set.check_variation()?;
    }
    let (classifying, classes) = classifier::fit(&training_set, &data, options, seed, exec)?;
    if only_classifies {
        return Ok((unmeasured(classifying, classes, &training_set)?.try_into()?, training_set.columns));
    }

    let folds = partition.load(&data, &training_set, select, seed, exec)?;
    exec.stage(Stage::Validating, 0)?;
    let first_round = &folds[..partition.folds_a_round.min(folds.len())];
    let (settings, mut models) = settings::choose(&training_set, first_round, options, exec)?;
    let later: Vec<&TrainingSet> = folds[models.len()..].iter().map(|fold| &fold.kept).collect();
    models.extend(exec.map(later.len(), || Ok(()), |(), fold| settings.fit(later[fold], exec))?);
    let plda = if partition.never_trained_on().is_some() {
        models[0].clone()
    } else {
        settings.fit(&training_set, exec)?
    };
    let mut learnt = Learnt { classifying: Some(classifying), ..unmeasured(plda, classes, &training_set)? };

    let embed = |(fold, plda): (&Fold, Plda)| EmbeddedFold::new(plda, &fold.kept, &fold.held, exec);
    let embedded_folds = folds.iter().zip(models).map(embed).collect::<Result<Vec<_>>>()?;
    if !embedded_folds.is_empty() {
        calibration::measure(&embedded_folds, partition.evidence(), &mut learnt, exec)?;
    }
    if forgeries.rows() > 0 {
        let rows = forgery::Rows { genuine: data, forged: forgeries.clone() };
        let forest = forgery::grow(&rows, &training_set.columns, &learnt.embedder, seed, exec)?;
        learnt.forgery = Some(forgery::calibrate(forest, &rows, first_round, &embedded_folds, seed, exec)?);
    }
    Ok((learnt.try_into()?, training_set.columns))
}

/// A matcher of `plda` whose thresholds and limits of length rest on the model alone.
fn unmeasured(plda: Plda, classes: KnownClasses, training_set: &TrainingSet) -> Result<Learnt> {
    let limits = Limits {
        repeats: training_set.repeats()?,
        lengths: Limits::theoretical_lengths(&plda),
        ..training_set.limits()
    };
    // The means of a few people lie closer to their own centre than later people's will.
    let spread = training_set.people as f64 / (training_set.people - 1).max(1) as f64;
    Ok(Learnt {
        fingerprint: plda.parameters.fingerprint(),
        thresholds: Thresholds::unmeasured(|template_size| {
            spread * plda.likelihood.expected_score(template_size)
        }),
        embedder: Embedder { plda, limits },
        usual_spread: None,
        lowest_mated: [0.0; TEMPLATE_ROWS.len()],
        forgery: None,
        classifying: None,
        classes,
    })
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::{Labels, Matrix, Order};

    /// A matcher of the last two of three columns, and the people that each screen was shown.
    fn train(people: usize, threshold_people: Count) -> (Matcher, Dataset<'static>, Vec<usize>) {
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
        let (matcher, columns) =
            Exec::inline(|exec| fit(&data, &data.forgeries()?, &options, 0, &select, exec)).unwrap();
        (matcher, data.select_columns(&columns).unwrap(), shown.into_inner())
    }

    #[test]
    fn thresholds_come_from_screens_that_never_saw_their_people() {
        assert_eq!(train(120, Count::Auto).2, [120, 80, 80, 80]);
        assert_eq!(train(40, Count::Exactly(10)).2, [40, 30]);
        let (matcher, _, shown) = train(3010, Count::Exactly(10));
        assert_eq!(shown, [3000]);
        assert!(matcher.learnt.classes.rows.iter().all(|&rows| rows == 2));
    }

    #[test]
    fn a_batch_gives_the_bits_of_single_rows() {
        let (matcher, data, _) = train(37, Count::Off);
        let rows = Exec::inline(|exec| data.panel(exec)).unwrap();
        let (mut batch, mut single, mut row) = (vec![0.0; 74 * 37], vec![0.0; 37], [0.0; 2]);
        matcher.batch_probabilities(&data.to_rows(&crate::Monitor::default()).unwrap(), &mut batch).unwrap();
        for (at, expected) in batch.chunks(37).enumerate() {
            rows.read_rows(at..at + 1, &mut row);
            matcher.probabilities(&row, &mut single).unwrap();
            assert_eq!(single, expected);
        }
    }
}
