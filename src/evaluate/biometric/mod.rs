//! Measuring verification and identification on people whom no part of the training saw.

mod cast;
mod compare;

use std::ops::Bound::Excluded;

use self::cast::Cast;
use self::compare::compare;
use crate::data::Dataset;
use crate::error::{ensure, fail};
use crate::exec::{buffer, random};
use crate::matcher::{GalleryOptions, Threshold};
use crate::metrics::Det;
use crate::options::{Options, options};
use crate::pipeline::{Plan, Purpose, TrainOptions};
use crate::{Monitor, Result};

options! {
    /// How people and their rows are divided for a biometric evaluation.
    pub struct ProtocolOptions {
        /// The share of the people who train the screen, the matcher and its thresholds.
        training_share: f64 = 0.5, (Excluded(0.0), Excluded(1.0));
        /// The share of the other people who are never enrolled, and probe as strangers.
        stranger_share: f64 = 0.25, 0.0..1.0;
        /// Enrol each person from this many of their first rows; auto is half. The rest are probes,
        /// except those that share a group with an enrolled row.
        enrol_rows: Option<usize> = None, 1.0..;
    }
    include {
        /// The rates that the thresholds aim at.
        gallery: GalleryOptions;
    }
}

/// How a way of training a matcher does on new people.
#[derive(Clone, Debug, PartialEq)]
pub struct BiometricEvaluation {
    /// The people who trained the screen, the matcher and its thresholds.
    pub training_people: usize,
    /// The people in the gallery.
    pub enrolled_people: usize,
    /// The people who only probed.
    pub strangers: usize,
    /// The errors of verification at every threshold. Each probe is compared with each template.
    pub det: Det,
    /// The share of false claims that the model's own thresholds accept.
    pub fmr: f64,
    /// The share of true claims that they reject.
    pub fnmr: f64,
    /// The share of strangers' searches that name somebody. `None` without strangers.
    pub fpir: Option<f64>,
    /// The share of enrolled people's searches that do not accept them at rank 1.
    pub fnir: f64,
    /// The share of enrolled people's searches that find them within each rank, from 1.
    pub cmc: Vec<f64>,
    /// The threshold of verification, for the median number of enrolment rows.
    pub verify_threshold: Threshold,
    /// The threshold of identification, likewise.
    pub identify_threshold: Threshold,
    /// Things that the user should know, each a sentence.
    pub notes: Vec<String>,
}

/// Trains a matcher on some of the people in `data`, even with the default [`classifier`](TrainOptions::classifier),
/// then enrols and probes the others. Memory grows with the probes, not with the comparisons.
pub fn evaluate_biometric(
    data: &Dataset,
    protocol: &ProtocolOptions,
    options: &TrainOptions,
    monitor: &Monitor,
) -> Result<BiometricEvaluation> {
    protocol.validate()?;
    let plan = Plan::new(data, None, options, Purpose::Biometric)?;
    plan.run(data, monitor, |exec| {
        let data = data.learnable()?;
        let (training, others) = divide_people(&data, protocol.training_share, options.run.random_seed)?;
        let model = plan.fit(&data.select_rows(&sorted_rows(&training)?)?, exec)?;
        let Some(matcher) = model.matcher() else { fail!(Data, "no matcher could be trained") };

        let tested = data.select_rows(&buffer::collect(others.iter().flatten().copied())?)?;
        let cells = tested.select_columns(model.inputs().columns())?.panel(exec)?;
        let cast = Cast::new(&tested, &others, &cells, protocol, exec)?;
        let mut evaluation = compare(matcher, &cells, &cast, &protocol.gallery, exec)?;
        evaluation.training_people = training.len();
        evaluation.notes = [model.report.notes.clone(), cast.notes].concat();
        Ok(evaluation)
    })
}

/// Each person's rows.
type People = Vec<Vec<usize>>;

/// The people who train, and the others, in random order.
fn divide_people(data: &Dataset, share: f64, seed: u64) -> Result<(People, People)> {
    let mut people = data.required_labels()?.members()?;
    people.retain(|rows| !rows.is_empty());
    let count = people.len();
    ensure!(count >= 4, Data, "keeping people apart takes at least 4 of them, but there are {count}");
    rand::seq::SliceRandom::shuffle(people.as_mut_slice(), &mut random::stream(seed, &[u64::MAX - 2]));
    let others = people.split_off(((share * count as f64).round() as usize).clamp(2, count - 2));
    Ok((people, others))
}

fn sorted_rows(people: &People) -> Result<Vec<usize>> {
    let mut rows = buffer::collect(people.iter().flatten().copied())?;
    rows.sort_unstable();
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matcher::Gallery;
    use crate::pipeline::Classifier;
    use crate::synth::{SynthOptions, synth};
    use crate::{Matrix, Order};

    #[test]
    fn the_rates_are_those_of_a_real_gallery() {
        let monitor = Monitor::default();
        let shape =
            SynthOptions { n_classes: 400, n_samples_per_class: 9, n_features_out: 40, ..Default::default() };
        let data = synth(&shape, &monitor).unwrap().dataset;
        // People with different numbers of rows get different thresholds.
        let data =
            data.select_rows(&Vec::from_iter((0..3600).filter(|row| row % 9 < 3 + row / 9 % 7))).unwrap();
        let gallery = GalleryOptions { target_fmr: 0.1, target_fpir: 0.5, ..Default::default() };
        let protocol = ProtocolOptions { gallery, ..Default::default() };
        let options = TrainOptions { classifier: Classifier::Matcher, ..Default::default() };
        let found = evaluate_biometric(&data, &protocol, &options, &monitor).unwrap();

        let (training, others) = divide_people(&data, 0.5, 0).unwrap();
        let model =
            crate::train(&data.select_rows(&sorted_rows(&training).unwrap()).unwrap(), &options, &monitor);
        let gallery = Gallery::new(model.unwrap().matcher().unwrap().clone(), &protocol.gallery).unwrap();
        let cells = |rows: &[usize]| data.select_rows(rows).unwrap().to_rows(&monitor).unwrap();
        let mut probes = Vec::new();
        for (person, rows) in others.iter().enumerate() {
            let (own, rest) = rows.split_at(if person < 150 { rows.len() / 2 } else { 0 });
            if !own.is_empty() {
                let own = Matrix::from_vec(cells(own), own.len(), 40, Order::RowMajor).unwrap();
                gallery.enrol(&person.to_string(), &own).unwrap();
            }
            probes.extend(rest.iter().map(|&row| (person.to_string(), cells(&[row]))));
        }
        let (mut mated, mut non_mated, mut named, mut missed, mut first) =
            (vec![], vec![], vec![], vec![], vec![]);
        for (person, probe) in &probes {
            for id in gallery.ids().unwrap() {
                if id == *person { &mut mated } else { &mut non_mated }
                    .push(gallery.verify(&id, probe).unwrap());
            }
            let best = &gallery.nearest(probe, 1).unwrap()[0];
            if gallery.contains(person) {
                first.push(best.id == *person);
                missed.push(best.id != *person || !best.decision.accepted);
            } else {
                named.push(!gallery.identify(probe, 150).unwrap().is_empty());
            }
        }
        let share = |flags: Vec<bool>| flags.iter().filter(|&&flag| flag).count() as f64 / flags.len() as f64;
        assert_eq!(found.fmr, share(non_mated.iter().map(|it| it.accepted).collect()));
        assert_eq!(found.fnmr, share(mated.iter().map(|it| !it.accepted).collect()));
        assert_eq!((found.fpir, found.fnir, found.cmc[0]), (Some(share(named)), share(missed), share(first)));
        let [mated, non_mated] = [mated, non_mated].map(|all| Vec::from_iter(all.iter().map(|it| it.score)));
        assert_eq!(found.det.eer(), Det::new(&mated, &non_mated).unwrap().eer());
        let rates = [found.fmr, found.fnmr, found.fpir.unwrap(), found.fnir];
        assert!(rates.iter().all(|&rate| rate > 0.0 && rate < 1.0), "{rates:?}");
    }
}
