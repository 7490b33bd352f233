//! Measuring verification and identification on people whom no part of the training saw.

mod compare;
mod figures;
mod interval;
mod options;
mod split;
mod subgroups;

use self::figures::MatcherTest;
pub use self::figures::{BiometricEvaluation, ColumnErrors, ForgeryRates};
pub use self::interval::Interval;
pub use self::options::ProtocolOptions;
use self::split::ProtocolSplit;
pub use self::subgroups::SubgroupRates;
use crate::data::{Dataset, people};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer, random};
use crate::matcher;
use crate::options::{Count, Options};
use crate::pipeline::{self, Plan, Purpose, TrainOptions};
use crate::{Monitor, Result};

/// Trains a matcher on some of the people in `data`, even with the default [`classifier`](TrainOptions::classifier),
/// then enrols and probes the others. Memory grows with the probes, not with the comparisons.
pub fn evaluate_biometric(
    data: &Dataset,
    protocol: &ProtocolOptions,
    options: &TrainOptions,
    monitor: &Monitor,
) -> Result<BiometricEvaluation> {
    protocol.validate()?;
    let by = if protocol.by.is_empty() {
        Vec::new()
    } else {
        data.find_columns("by", std::slice::from_ref(&protocol.by))?
    };
    let mut options = options.clone();
    options.screening.exclude.extend(by.iter().map(|column| format!("feature:{column}")));
    let options = &options;
    let plan = Plan::new(data, None, options, Purpose::Biometric)?;
    let seed = options.run.random_seed;
    let (training_people, tested_people) = divide_people(data, protocol.training_share, seed)?;
    let [training, tested] = people::split(data, &tested_people)?;
    protocol.gallery.check(training.forgeries()?.rows() > 0)?;
    let mut split = ProtocolSplit::new(&tested, &tested_people, protocol)?;
    split.subgroups =
        by.first().map(|&column| subgroups::read(&tested, column, &split.classes)).transpose()?;
    plan.run(data, monitor, |exec| {
        let model = pipeline::fit(&plan, &training, exec)?;
        let Some(matcher) = model.matcher() else { fail!(Data, "no matcher could be trained") };
        let columns = model.inputs().columns();
        let cells = tested.select_columns(columns)?.panel(exec)?;
        let mut found = MatcherTest::run(matcher, &cells, &split, protocol, exec)?.figures(seed, exec)?;
        found.training_people = training_people.len();
        found.notes = [model.report.notes.as_slice(), &split.notes].concat();

        if options.screen != Count::Off {
            let training = training.learnable()?.select_columns(columns)?.resident(exec)?;
            for count in fewer_columns(columns.len()) {
                let first = buffer::collect(0..count)?;
                let matcher = matcher_of(&training, &first, options, exec)?;
                let det = MatcherTest::run(&matcher, &cells.select_columns(&first)?, &split, protocol, exec)?
                    .det()?;
                found.by_columns.push(ColumnErrors::new(count, &det, protocol));
            }
            found.by_columns.push(ColumnErrors::new(columns.len(), &found.det, protocol));
        }
        Ok(found)
    })
}

/// The classes who train, and the others, in random order.
fn divide_people(data: &Dataset, share: f64, seed: u64) -> Result<(Vec<usize>, Vec<usize>)> {
    let random = &mut random::stream(seed, &[u64::MAX - 2]);
    let mut people = people::shuffled(data.learnable()?.required_labels()?, random)?;
    let count = people.len();
    ensure!(count >= 4, Data, "keeping people apart takes at least 4 of them, but there are {count}");
    let others = people.split_off(((share * count as f64).round() as usize).clamp(2, count - 2));
    Ok((people, others))
}

/// Round numbers of columns, each about twice the one before, up to about half of `kept`.
fn fewer_columns(kept: usize) -> impl Iterator<Item = usize> {
    [2, 5, 10, 25, 50, 100, 250, 500, 1000]
        .into_iter()
        .filter(move |&count| 3 * count <= 2 * kept && 100 * count >= kept)
}

fn matcher_of(
    training: &Dataset,
    columns: &[usize],
    options: &TrainOptions,
    exec: &Exec,
) -> Result<matcher::Matcher> {
    let select = |_: &Dataset| Ok(columns.to_vec());
    Ok(matcher::fit(
        training,
        &training.forgeries()?,
        &options.matcher,
        options.run.random_seed,
        &select,
        exec,
    )?
    .matcher)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matcher::{Gallery, GalleryOptions};
    use crate::metrics::Det;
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

        let others = divide_people(&data, 0.5, 0).unwrap().1;
        let model = crate::train(&people::split(&data, &others).unwrap()[0], &options, &monitor);
        let members = data.labels().unwrap().members().unwrap();
        let gallery = Gallery::new(model.unwrap().matcher().unwrap().clone(), &protocol.gallery).unwrap();
        let cells = |rows: &[usize]| data.select_rows(rows).unwrap().to_rows(&monitor).unwrap();
        let mut probes = Vec::new();
        for (person, rows) in others.iter().map(|&class| &members[class]).enumerate() {
            let (own, rest) = rows.split_at(if person < 150 { rows.len() / 2 } else { 0 });
            if !own.is_empty() {
                let own = Matrix::from_vec(cells(own), own.len(), 40, Order::RowMajor).unwrap();
                gallery.enrol(&person.to_string(), &own).unwrap();
            }
            probes.extend(rest.iter().map(|&row| (person.to_string(), cells(&[row]))));
        }
        let (mut mated, mut non_mated, mut named, mut false_negatives, mut first) =
            (vec![], vec![], vec![], vec![], vec![]);
        for (person, probe) in &probes {
            for id in gallery.ids().unwrap() {
                if id == *person { &mut mated } else { &mut non_mated }
                    .push(gallery.verify(&id, probe).unwrap());
            }
            let best = &gallery.nearest(probe, 1).unwrap()[0];
            if gallery.contains(person) {
                first.push(best.id == *person);
                false_negatives
                    .push(gallery.identify(probe, 1).unwrap().first().is_none_or(|it| it.id != *person));
            } else {
                named.push(!gallery.identify(probe, 150).unwrap().is_empty());
            }
        }
        let share = |flags: Vec<bool>| flags.iter().filter(|&&flag| flag).count() as f64 / flags.len() as f64;
        assert_eq!(found.fmr, share(non_mated.iter().map(|it| it.accepted).collect()));
        assert_eq!(found.fnmr, share(mated.iter().map(|it| !it.accepted).collect()));
        assert_eq!(
            (found.fpir, found.fnir, found.cmc[0]),
            (Some(share(named)), share(false_negatives), share(first))
        );
        let [mated, non_mated] = [mated, non_mated].map(|all| Vec::from_iter(all.iter().map(|it| it.score)));
        assert_eq!(found.det.eer(), Det::new(&mated, &non_mated).unwrap().eer());
        let rates = [found.fmr, found.fnmr, found.fpir.unwrap(), found.fnir];
        assert!(rates.iter().all(|&rate| rate > 0.0 && rate < 1.0), "{rates:?}");
    }
}
