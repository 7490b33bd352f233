//! Which options mean something for which job. One that is given, and would do nothing, is refused.
//!
//! An option counts as given if it differs from its default. Whole structs of options are refused
//! together, so that a new member cannot be overlooked.

use super::options::{Classifier, TrainOptions};
use crate::Result;
use crate::error::{ensure, fail};
use crate::forest::ForestOptions;
use crate::options::{Count, OptionValue, Options};
use crate::screen::ScreenSetup;

/// What a model is trained for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To be kept.
    Model,
    /// To classify an evaluation's test rows.
    Classification,
    /// To enrol and probe an evaluation's new people.
    Biometric,
}

pub(super) fn check(options: &TrainOptions, has_given_columns: bool, purpose: Purpose) -> Result<()> {
    options.validate()?;
    check_purpose(options, purpose)?;
    check_selection(options, has_given_columns)?;
    let classifier = if purpose == Purpose::Biometric { Classifier::Matcher } else { options.classifier };
    if classifier.is_forest() {
        return refuse(
            options.matcher.given(),
            "needs the classifier 'matcher' or 'lda', and this trains a forest",
        );
    }
    let without_growth = ForestOptions { growth: Default::default(), ..options.forest.clone() };
    refuse(without_growth.given(), "is an option of forests, and this trains none")?;
    if options.screen == Count::Off {
        refuse(options.forest.growth.given(), "shapes trees, which a matcher or lda grows only with screen")?;
    }
    if classifier == Classifier::Lda {
        ensure!(
            options.matcher.threshold_people == Count::Auto,
            Option,
            "threshold-people sets the thresholds of a matcher, and lda has none"
        );
        return Ok(());
    }
    let defaults = TrainOptions::default();
    let of_classifying = TrainOptions {
        classifier: defaults.classifier,
        screen: defaults.screen,
        estimate: options.estimate.filter(|&is_asked| is_asked),
        forest: defaults.forest,
        matcher: defaults.matcher,
        screening: defaults.screening,
        run: defaults.run,
        ..options.clone()
    };
    refuse(
        of_classifying.given(),
        "is for classifying, which a matcher does not do: its rates are target-fmr and target-fpir. To classify the \
         training people, use the classifier 'lda'",
    )
}

fn check_purpose(options: &TrainOptions, purpose: Purpose) -> Result<()> {
    if purpose == Purpose::Model {
        return Ok(());
    }
    ensure!(
        options.estimate != Some(true),
        Option,
        "estimate is for training; an evaluation measures its own rates"
    );
    ensure!(
        !options.forest.permutation_importance,
        Option,
        "permutation-importance is stored in a model, and an evaluation keeps none"
    );
    if purpose == Purpose::Classification {
        ensure!(
            options.classifier != Classifier::Matcher,
            Option,
            "a matcher does not classify; give it a biometric evaluation, or evaluate the classifier 'lda'"
        );
        return Ok(());
    }
    ensure!(
        matches!(options.classifier, Classifier::Forest | Classifier::Matcher),
        Option,
        "classifier is '{}', but a biometric evaluation trains a matcher",
        options.classifier.show()
    );
    Ok(())
}

fn check_selection(options: &TrainOptions, has_given_columns: bool) -> Result<()> {
    if options.screen != Count::Off {
        ensure!(!has_given_columns, Option, "give either screen or a list of columns, not both");
        ensure!(
            !options.forest.permutation_importance,
            Option,
            "permutation-importance uses out-of-bag rows, which a screen has already seen"
        );
        return Ok(());
    }
    let without_exclude = ScreenSetup { exclude: Vec::new(), ..options.screening.clone() };
    refuse(without_exclude.given(), "is an option of screening; it needs screen")?;
    let needs_unseen_rows = [
        ("target-tnr", options.target_tnr.is_some()),
        ("target-tpr", options.target_tpr.is_some()),
        ("balanced-accuracy", options.balanced_accuracy),
        ("target-precision", options.target_precision.is_some()),
        ("cost-ratio", options.cost_ratio.is_some()),
        ("calibrate", options.calibrate),
        ("estimate", options.estimate == Some(true)),
        ("permutation-importance", options.forest.permutation_importance),
    ];
    if has_given_columns && let Some((key, _)) = needs_unseen_rows.into_iter().find(|&(_, is_given)| is_given)
    {
        fail!(
            Option,
            "{key} needs rows that did not help to choose the columns; use screen in place of a list of columns"
        );
    }
    Ok(())
}

/// Fails for the first of `keys`. The reason follows its name.
fn refuse(keys: Vec<String>, reason: &str) -> Result<()> {
    match keys.first() {
        Some(key) => fail!(Option, "{key} {reason}"),
        None => Ok(()),
    }
}
