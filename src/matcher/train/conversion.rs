//! Moving templates from one matcher to another, by a regression between their points that is tested on held-out people.

use serde::{Deserialize, Serialize};

use super::held_out::{Budget, HeldOutPeople, HeldOutPerson};
use super::measure::equal_error_rate;
use super::sessions;
use super::trials::{Claim, Trials};
use crate::data::people;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::matcher::Matcher;
use crate::matcher::calibration::{NonMated, RankedTrials};
use crate::matcher::embedding::Embeddings;
use crate::matcher::gaps::columns_in;
use crate::matcher::points::PointMoments;
use crate::matcher::sizes::{Design, ProbeSize, session_weight};
use crate::matcher::template::{ColumnMoments, Template};
use crate::plda::{RandomStream, Regression};
use crate::{Dataset, Result, Stage};

/// The rows to learn from, and the most people that they are taken of.
const ROWS: Budget = Budget { rows: 20_000, session_rows: 2 };
const PEOPLE: (usize, usize) = (12, 4000);
/// The people are held out in so many parts, and so many of each part are tested.
const FOLDS: (usize, usize) = (4, 250);
/// The attempts that are tried: of one row, and of several.
const PROBE_ROWS: [usize; 2] = [1, 8];
/// A regression shrinks templates toward the centre, where more strangers match. The least of these factors that
/// keeps the FMR undoes that.
const STRETCHES: [f32; 6] = [1.0, 1.04, 1.1, 1.2, 1.35, 1.5];
/// An FMR counts as kept within this factor, and is compared where so many false matches show it.
const KEPT_FMR: (f64, f64) = (1.3, 100.0);
/// A threshold is seen to fail only by so many.
const FEWEST_FALSE_MATCHES: f64 = 10.0;
/// An error rate counts as no worse within this factor, plus one error in so many people.
const NO_WORSE: f64 = 1.05;

/// The errors of one-row attempts against templates, on people whom the conversion did not learn from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConversionRates {
    /// The people who were tested.
    pub people: usize,
    /// The equal error rate of the old templates, with the old matcher.
    pub old_eer: f64,
    /// That of the converted templates.
    pub converted_eer: f64,
    /// That of enrolling again.
    pub enrolled_again_eer: f64,
}

pub(in crate::matcher) struct Converter<'a> {
    old: &'a Matcher,
    new: &'a Matcher,
    of_points: Regression,
    /// For a check of forgeries.
    of_columns: Option<Regression>,
    stretch: f32,
    /// For each column of the old matcher, its place in the new one.
    moved: Vec<Option<usize>>,
    pub(in crate::matcher) rates: ConversionRates,
}

impl<'a> Converter<'a> {
    /// `data` has labelled rows with the columns of both matchers. A usual template has so many `rows`, and claims
    /// aim at `fmr`.
    pub(in crate::matcher) fn fit(
        [old, new]: [&'a Matcher; 2],
        data: &Dataset,
        (rows, fmr): (usize, f64),
        exec: &Exec,
    ) -> Result<Self> {
        let ([of_old, of_new], people) = embed([old, new], data, exec)?;
        let (from, to) = ((of_old.points(), old.axis_count()), (of_new.points(), new.axis_count()));
        let design = Design::rows(rows.min(16));
        let [inputs, outputs] = [from, to].map(|points| like_means(points, &people, design.rows));
        let (inputs, outputs) = ((&inputs?[..], from.1), (&outputs?[..], to.1));
        let rows_of = |people: &mut dyn Iterator<Item = &HeldOutPerson>| {
            let rows = people.flat_map(|person| person.sessions.iter().cloned().flatten());
            buffer::collect(
                rows.filter(|&row| [&of_old, &of_new].iter().all(|it| it.get(row).quality.unusual.is_none())),
            )
        };
        let usual = rows_of(&mut people.iter())?;
        ensure!(
            2 * usual.len() > of_old.iter().len(),
            Data,
            "most rows are unusual to one of the two matchers"
        );

        exec.stage(Stage::Validating, FOLDS.0)?;
        let (mut converted, mut folds) = (buffer::table(of_old.iter().len(), new.axis_count())?, Vec::new());
        for fold in 0..FOLDS.0 {
            let mut others =
                people.iter().enumerate().filter(|(at, _)| at % FOLDS.0 != fold).map(|(_, it)| it);
            let regression = Regression::fit(inputs, outputs, &rows_of(&mut others)?, exec)?;
            let tested = Vec::from_iter(people.iter().skip(fold).step_by(FOLDS.0).take(FOLDS.1).cloned());
            for row in tested.iter().flat_map(|person| person.sessions.iter().cloned().flatten()) {
                regression.predict(
                    of_old.get(row).point,
                    &mut converted[row * new.axis_count()..][..new.axis_count()],
                );
            }
            folds.push(tested);
            exec.advance(1)?;
        }

        let test = ConversionTest { folds, design, fmr, exec };
        let (before, again) = (test.run(old, from.0, from.0, 1.0)?, test.run(new, to.0, to.0, 1.0)?);
        let mut kept = None;
        for stretch in STRETCHES {
            let after = test.run(new, &converted, to.0, stretch)?;
            if after.iter().zip(&again).all(|(after, again)| after.keeps_fmr_of(again, fmr)) {
                kept = Some((stretch, after));
                break;
            }
        }
        let advice = "give rows of more people, or enrol everyone again";
        let refusal = || format!("converted templates would accept too many strangers; {advice}");
        let (stretch, after) = kept.ok_or_else(|| crate::Error::Data(refusal()))?;
        let people = test.folds.iter().map(Vec::len).sum();
        let ([before, after, again], one_error) = ([&before[0], &after[0], &again[0]], 1.0 / people as f64);
        // Where the new matcher's threshold is stricter, that is no fault of the conversion.
        let rates =
            [("EER", before.eer, after.eer, 0.1), ("FNMR", before.fnmr.max(again.fnmr), after.fnmr, 1.0)];
        for (name, old, converted, errors) in rates {
            ensure!(
                converted <= NO_WORSE * old + errors * one_error,
                Data,
                "converted templates would be worse than the old ones: an {name} of {:.2}% against {:.2}% on {people} \
                 held-out people; {advice}",
                100.0 * converted,
                100.0 * old
            );
        }
        let columns = (of_new.columns(), new.columns());
        Ok(Self {
            old,
            new,
            of_points: Regression::fit(inputs, outputs, &usual, exec)?,
            of_columns: new
                .checks_forgeries()
                .then(|| Regression::fit(from, columns, &usual, exec))
                .transpose()?,
            stretch,
            moved: old.layout.places_in(&new.layout)?,
            rates: ConversionRates {
                people,
                old_eer: before.eer,
                converted_eer: after.eer,
                enrolled_again_eer: again.eer,
            },
        })
    }

    pub(in crate::matcher) fn convert(&self, template: &Template) -> Result<Template> {
        let Self { old, new, .. } = self;
        let (mut mean, mut columns) = (buffer::filled(0.0, new.axis_count())?, ColumnMoments::default());
        self.of_points.predict(&template.mean, &mut mean);
        mean.iter_mut().for_each(|x| *x *= self.stretch);
        if let Some((regression, detector)) = self.of_columns.as_ref().zip(new.learnt.forgery.as_ref()) {
            columns.means = buffer::filled(0.0, new.columns())?;
            regression.predict(&template.mean, &mut columns.means);
            let of_own_rows = (1.0 - template.recent_rows.recip()) as f32;
            columns.variances =
                buffer::collect(detector.forest.variances.0.iter().map(|usual| of_own_rows * usual))?;
        }
        let [from, to] = [old, new].map(|it| session_weight(it.session_share(), template.recent_rows));
        let moved = |column: usize| self.moved[column].filter(|&place| place < u64::BITS as usize);
        let gaps: u64 = columns_in(template.gaps).filter_map(moved).map(|column| 1 << column).sum();
        Ok(Template {
            rows: template.rows,
            recent_rows: template.recent_rows,
            weight: template.weight * to / from,
            mean,
            variance: template.variance * new.learnt.spread.usual / old.learnt.spread.usual,
            gaps: gaps & new.embedder().limits.dependable,
            columns,
        })
    }
}

/// The points, moved toward their people's means until they vary as means of so many `rows` do, which is what the
/// regression will get.
fn like_means(
    (points, axis_count): (&[f32], usize),
    people: &[HeldOutPerson],
    rows: usize,
) -> Result<Vec<f32>> {
    let (mut moved, kept) = (buffer::collect(points.iter().copied())?, (rows as f32).sqrt().recip());
    for person in people {
        let places =
            || person.sessions.iter().cloned().flatten().map(|row| row * axis_count..(row + 1) * axis_count);
        let mut own = PointMoments::EMPTY;
        places().for_each(|place| own.add_point(&points[place]));
        for place in places() {
            moved[place].iter_mut().zip(own.mean()).for_each(|(x, mean)| *x = mean + kept * (*x - mean));
        }
    }
    Ok(moved)
}

/// Some people's rows, as each matcher sees them.
fn embed(
    matchers: [&Matcher; 2],
    data: &Dataset,
    exec: &Exec,
) -> Result<([Embeddings; 2], Vec<HeldOutPerson>)> {
    let data = sessions::with_own_groups(data.learnable()?)?;
    let labels = data.required_labels()?;
    let (counts, mut people) =
        (labels.counts()?, people::shuffled(labels, &mut RandomStream::People.stream(0))?);
    people.retain(|&person| counts[person] > 1);
    people.truncate(PEOPLE.1);
    let (count, fewest) = (people.len(), PEOPLE.0);
    ensure!(
        count >= fewest,
        Data,
        "converting takes at least {fewest} people with two rows or more, not {count}"
    );
    let has_sessions = sessions::returning(&data)?.is_some();
    let embed = |matcher: &Matcher| {
        let held = HeldOutPeople::load(&matcher.layout.select(&data)?, &people, has_sessions, ROWS, 0, exec)?;
        Ok::<_, crate::Error>((matcher.embedder().many(&held.cells, exec)?, held.people))
    };
    let ((of_old, people), (of_new, _)) = (embed(matchers[0])?, embed(matchers[1])?);
    Ok(([of_old, of_new], people))
}

/// Trials among the people of each fold.
struct ConversionTest<'a> {
    folds: Vec<Vec<HeldOutPerson>>,
    design: Design,
    fmr: f64,
    exec: &'a Exec<'a>,
}

struct Errors {
    eer: f64,
    /// At the matcher's threshold or, where that fails, at about the one that a gallery would fall back on.
    fnmr: f64,
    non_mated: RankedTrials,
}

impl Errors {
    fn keeps_fmr_of(&self, other: &Self, fmr: f64) -> bool {
        let rate = fmr.max(KEPT_FMR.1 / other.non_mated.len() as f64).min(0.5);
        self.non_mated.rate_from(other.non_mated.quantile(rate).into()) <= KEPT_FMR.0 * rate
    }
}

impl ConversionTest<'_> {
    /// For each of [`PROBE_ROWS`]. Templates are made of the first points, times `stretch`, and probes of the second.
    fn run(&self, matcher: &Matcher, enrolled: &[f32], probing: &[f32], stretch: f32) -> Result<Vec<Errors>> {
        let sizes = &matcher.learnt.sizes;
        let size = sizes.template(sizes.weight(self.design));
        let errors = |probe: ProbeSize| {
            let (mut mated, mut non_mated) = (Vec::new(), NonMated::default());
            for people in &self.folds {
                let trials = |points: &[f32], scale: f32| {
                    let points = buffer::collect(points.iter().map(|x| x * scale))?;
                    Ok::<_, crate::Error>(Trials::new(points, matcher.axis_count(), people.clone(), 0.0))
                };
                let (templates, of_probes) =
                    (trials(enrolled, stretch)?.means(self.design, 2, 0)?, trials(probing, 1.0)?);
                let probes = of_probes.means(Design::rows(sizes.rows_of(probe)), 8, 1)?;
                of_probes.compare(
                    matcher.likelihood(probe),
                    (&templates, size),
                    &probes,
                    self.exec,
                    |claim, score| match claim {
                        Claim::Mated(_) => buffer::push(&mut mated, score),
                        Claim::NonMated(pair) => non_mated.push(score, pair),
                    },
                )?;
            }
            mated.sort_unstable_by(f64::total_cmp);
            let (non_mated, threshold) =
                (non_mated.ranked()?, matcher.threshold_at(self.fmr, size, probe).score);
            let fallback = (2.0 * self.fmr).max(FEWEST_FALSE_MATCHES / non_mated.len() as f64);
            let threshold = threshold.max(non_mated.quantile(fallback.min(1.0)).into());
            let fnmr = mated.partition_point(|&score| score < threshold) as f64 / mated.len().max(1) as f64;
            Ok(Errors { eer: equal_error_rate(&mated, &non_mated), fnmr, non_mated })
        };
        PROBE_ROWS.into_iter().map(|rows| errors(sizes.probe(rows))).collect()
    }
}
