//! Growing the forest that spots forgeries, and measuring its thresholds on held-out people.

use std::sync::Arc;

use rand::seq::SliceRandom;

use super::{ForgeryDetector, ForgeryForest, UsualVariances};
use crate::data::people;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::forest::ForestOptions;
use crate::matcher::calibration::{Calibration, Evidence, NonMated};
use crate::matcher::embedding::{Embedder, Embedding, Embeddings};
use crate::matcher::points::PointMoments;
use crate::matcher::sizes::{Design, SizeGrid};
use crate::matcher::template::{ColumnMoments, Template};
use crate::matcher::train::PeopleFold;
use crate::matcher::voter::{Examples, MAX_INPUTS, Voter};
use crate::plda::{Likelihood, Probes, RandomStream, Reference};
use crate::{Dataset, Result};

/// Each forged person is enrolled from so many rows in turn, to make the forest's examples. They span the usual
/// enrolments.
const EXAMPLE_TEMPLATES: [usize; 4] = [5, 3, 8, 1];
/// About the most genuine rows, and the most forged ones, that are used. They bound the size of the forest.
const FORGERY_ROWS: usize = 3_000;
/// No fewer of each kind are taken of a person who has them. So at most [`FORGERY_ROWS`] / this people are used,
/// at random.
const FORGERY_ROWS_A_PERSON: usize = 10;
const FORGERY_TREES: usize = 300;
/// The most that the match score counts beside the vote, in standard deviations of each. Few forgers could
/// otherwise make it all that counts.
const MOST_MATCH_WEIGHT: f64 = 3.0;

const TOO_FEW: &str =
    "learning from forgeries takes at least 4 people who each have one, and two rows of their own";

/// The training data, on all its columns.
pub(in crate::matcher) struct ForgeryRows<'a> {
    pub(in crate::matcher) genuine: Dataset<'a>,
    pub(in crate::matcher) forged: Dataset<'a>,
}

/// The embedded rows of the people who were forged.
struct ForgedPeople {
    genuine: Embeddings,
    forged: Embeddings,
    /// Each person's usable rows among the genuine and the forged. They have at least two and one.
    people: Vec<[Vec<usize>; 2]>,
}

impl ForgedPeople {
    fn new(
        rows: &ForgeryRows,
        columns: &[usize],
        embedder: &Embedder,
        seed: u64,
        exec: &Exec,
    ) -> Result<Self> {
        let members = rows
            .genuine
            .required_labels()?
            .members()?
            .into_iter()
            .zip(rows.forged.required_labels()?.members()?);
        let members = members.filter(|(genuine, forged)| genuine.len() > 1 && !forged.is_empty());
        let mut members = buffer::collect(members.map(<[_; 2]>::from))?;
        members.shuffle(&mut RandomStream::People.stream(seed));
        members.truncate(FORGERY_ROWS / FORGERY_ROWS_A_PERSON);
        let each = FORGERY_ROWS / members.len().max(1);

        let mut people = buffer::filled([Vec::new(), Vec::new()], members.len())?;
        let mut embed = |kind: usize, data: &Dataset| {
            let owned = members
                .iter()
                .enumerate()
                .flat_map(|(person, rows)| rows[kind].iter().take(each).map(move |&row| (person, row)));
            let (owners, rows): (Vec<_>, Vec<_>) = owned.unzip();
            let embedded =
                embedder.many(&data.select_rows(&rows)?.select_columns(columns)?.panel(exec)?, exec)?;
            for (row, _) in embedded.iter().enumerate().filter(|(_, row)| row.quality.unusual.is_none()) {
                people[owners[row]][kind].push(row);
            }
            Ok::<_, crate::Error>(embedded)
        };
        let (genuine, forged) = (embed(0, &rows.genuine)?, embed(1, &rows.forged)?);
        people.retain(|[genuine, forged]| genuine.len() > 1 && !forged.is_empty());
        Ok(Self { genuine, forged, people })
    }

    fn usual_variances(&self, columns: usize) -> Result<UsualVariances> {
        let mut sums = vec![0.0; columns];
        let degrees_of_freedom: usize = self.people.iter().map(|[genuine, _]| genuine.len() - 1).sum();
        for [rows, _] in &self.people {
            let moments = ColumnMoments::of(rows.iter().map(|&row| self.genuine.get(row)))?;
            for (sum, variance) in sums.iter_mut().zip(&moments.variances) {
                *sum += variance * rows.len() as f32 / degrees_of_freedom as f32;
            }
        }
        Ok(UsualVariances(sums))
    }

    /// Enrols each person from up to `size` rows, from the row `first` on. Calls `take` with their number and
    /// template, each of their other rows and forgeries, and whether that row is genuine.
    fn for_each_claim(
        &self,
        first: usize,
        size: usize,
        mut take: impl FnMut(usize, &Template, Embedding, bool) -> Result<()>,
    ) -> Result<()> {
        for (person, [genuine, forged]) in self.people.iter().enumerate() {
            let rows =
                genuine.iter().cycle().skip(first).take(genuine.len()).map(|&row| self.genuine.get(row));
            let size = size.min(genuine.len() - 1);
            let own = rows.clone().take(size);
            let template = Template::new(&PointMoments::of(own.clone()), 1.0, ColumnMoments::of(own)?)?;
            rows.skip(size).try_for_each(|row| take(person, &template, row, true))?;
            forged.iter().try_for_each(|&row| take(person, &template, self.forged.get(row), false))?;
        }
        Ok(())
    }
}

/// `None` if nobody in `rows` was forged.
fn try_grow(
    rows: &ForgeryRows,
    columns: &[usize],
    embedder: &Embedder,
    seed: u64,
    exec: &Exec,
) -> Result<Option<ForgeryForest>> {
    let forged_people = ForgedPeople::new(rows, columns, embedder, seed, exec)?;
    let variances = forged_people.usual_variances(columns.len())?;
    let (mut examples, mut first, scratch) = (Examples::default(), 0, &mut [0.0; MAX_INPUTS]);
    for size in EXAMPLE_TEMPLATES {
        forged_people.for_each_claim(first, size, |_, template, row, is_genuine| {
            examples.push(variances.differences(template, row.columns, scratch), is_genuine)
        })?;
        first += size;
    }
    if !examples.has_both_kinds() {
        return Ok(None);
    }
    let mut options = ForestOptions::default();
    // The examples repeat each row against several templates, which single-row leaves would learn by heart.
    options.growth.min_samples_leaf = Some(EXAMPLE_TEMPLATES.len());
    options.growth.n_trees = Some(FORGERY_TREES);
    Ok(Some(ForgeryForest { voter: Arc::new(Voter::fit(&examples, &options, seed, exec)?), variances }))
}

pub(in crate::matcher) fn grow(
    rows: &ForgeryRows,
    columns: &[usize],
    embedder: &Embedder,
    seed: u64,
    exec: &Exec,
) -> Result<ForgeryForest> {
    try_grow(rows, columns, embedder, seed, exec)?.ok_or_else(|| crate::Error::Data(TOO_FEW.into()))
}

/// The two scores of one held-out claim.
struct ScoredClaim {
    person: usize,
    vote: f64,
    score: f64,
    is_genuine: bool,
}

/// Joins `forest` with the match score, and sets its thresholds by forests grown without each of `folds`.
pub(in crate::matcher) fn calibrate(
    forest: ForgeryForest,
    rows: &ForgeryRows,
    folds: &[PeopleFold],
    embedders: &[Embedder],
    sizes: &SizeGrid,
    seed: u64,
    exec: &Exec,
) -> Result<ForgeryDetector> {
    let measured = sizes.measured();
    let (mut claims, mut people) = (Vec::from_iter(measured.iter().map(|_| Vec::new())), 0);
    for (fold, embedder) in folds.iter().zip(embedders) {
        let [genuine, held_genuine] = people::split(&rows.genuine, &fold.people)?;
        let [forged, held_forged] = people::split(&rows.forged, &fold.people)?;
        let columns = &fold.kept.columns;
        let Some(forest) = try_grow(&ForgeryRows { genuine, forged }, columns, embedder, seed, exec)? else {
            continue;
        };
        let forged_people = ForgedPeople::new(
            &ForgeryRows { genuine: held_genuine, forged: held_forged },
            columns,
            embedder,
            seed,
            exec,
        )?;
        let likelihood = Likelihood::new(embedder.plda.between(), &sizes.template_weights, 1.0)?;
        for (&(_, design), claims) in measured.iter().zip(&mut claims) {
            // Forgers imitate what they were shown, so the sessions of the genuine rows are left aside.
            forged_people.for_each_claim(
                0,
                design.sessions * design.rows,
                |person, template, row, is_genuine| {
                    let size = sizes.template(sizes.weight(Design::rows(template.rows as usize)));
                    let squares = buffer::collect(row.point.iter().map(|x| x * x))?;
                    let score = likelihood.raw_score(
                        Reference { mean: &template.mean, size, variance: 1.0 },
                        Probes { values: row.point, squares: &squares },
                    );
                    let vote = forest.vote(template, row.columns);
                    buffer::push(claims, ScoredClaim { person: people + person, vote, score, is_genuine })
                },
            )?;
            exec.advance(0)?;
        }
        people += forged_people.people.len();
    }
    ensure!(people >= 4, Data, "{TOO_FEW}");

    let match_weight = match_weight(claims.iter().flatten());
    let measure = |claims: &Vec<ScoredClaim>| {
        let mut forged = NonMated::default();
        for claim in claims.iter().filter(|claim| !claim.is_genuine) {
            forged.push(claim.vote + match_weight * claim.score, [claim.person; 2])?;
        }
        Ok(forged.ranked()?.thresholds(people as u64)?.into())
    };
    let thresholds = Calibration {
        evidence: Evidence::People(people as u64),
        measured: measured.iter().map(|&(size, _)| size).collect(),
        measurements: vec![claims.iter().map(measure).collect::<Result<_>>()?],
        gives_ratios: false,
    };
    Ok(ForgeryDetector { forest, match_weight: match_weight as f32, thresholds })
}

/// The weight of the match score beside the vote, by Fisher's linear discriminant.
fn match_weight<'a>(claims: impl Iterator<Item = &'a ScoredClaim> + Clone) -> f64 {
    let mean_of = |is_genuine: bool| {
        let kind = claims.clone().filter(|claim| claim.is_genuine == is_genuine);
        let count = kind.clone().count() as f64;
        kind.fold([0.0; 2], |[vote, score], claim| [vote + claim.vote / count, score + claim.score / count])
    };
    let means = [false, true].map(mean_of);
    let (mut votes, mut both, mut scores) = (1e-9, 0.0, 1e-9);
    for claim in claims.clone() {
        let [vote, score] = means[usize::from(claim.is_genuine)];
        let (vote, score) = (claim.vote - vote, claim.score - score);
        votes += vote * vote;
        both += vote * score;
        scores += score * score;
    }
    let [vote_gap, score_gap] = [0, 1].map(|part| means[1][part] - means[0][part]);
    let of_vote = (scores * vote_gap - both * score_gap).max(f64::MIN_POSITIVE);
    ((votes * score_gap - both * vote_gap) / of_vote).clamp(0.0, MOST_MATCH_WEIGHT * (votes / scores).sqrt())
}
