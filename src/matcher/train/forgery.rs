//! Growing the forest that spots forgeries, and measuring its thresholds on held-out people.

use std::sync::Arc;

use super::embedded_fold::EmbeddedFold;
use super::folds::Fold;
use crate::data::people;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::forest::ForestOptions;
use crate::matcher::constants::{
    EXAMPLE_TEMPLATES, FALSE_MATCHES_NEEDED, FORGERY_ROWS, FORGERY_ROWS_A_PERSON, FORGERY_TREES,
    MOST_MATCH_WEIGHT,
};
use crate::matcher::embedding::{Embedder, Embedding, Embeddings};
use crate::matcher::forgery::{ForgeryDetector, ForgeryForest, UsualVariances};
use crate::matcher::histogram::Histogram;
use crate::matcher::probe::Probe;
use crate::matcher::template::{Moments, Template};
use crate::matcher::thresholds::{Evidence, TEMPLATE_ROWS, ThresholdCurve, Thresholds};
use crate::matcher::voter::{Examples, MAX_INPUTS, Voter};
use crate::{Dataset, Result};

const TOO_FEW: &str =
    "learning from forgeries takes at least 4 people who each have one, and two rows of their own";

/// The training data, on all its columns.
pub(super) struct Rows<'a> {
    pub(super) genuine: Dataset<'a>,
    pub(super) forged: Dataset<'a>,
}

/// The embedded rows of the people who were forged.
struct ForgedPeople {
    genuine: Embeddings,
    forged: Embeddings,
    /// Each person's usable rows among the genuine and the forged. They have at least two and one.
    people: Vec<[Vec<usize>; 2]>,
}

impl ForgedPeople {
    fn new(rows: &Rows, columns: &[usize], embedder: &Embedder, exec: &Exec) -> Result<Self> {
        let members = rows
            .genuine
            .required_labels()?
            .members()?
            .into_iter()
            .zip(rows.forged.required_labels()?.members()?);
        let members = members.filter(|(genuine, forged)| genuine.len() > 1 && !forged.is_empty());
        let members =
            buffer::collect(members.map(<[_; 2]>::from).take(FORGERY_ROWS / FORGERY_ROWS_A_PERSON))?;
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
            let moments = Moments::of(rows.iter().map(|&row| self.genuine.get(row).columns))?;
            for (sum, variance) in sums.iter_mut().zip(&moments.variances) {
                *sum += variance * rows.len() as f32 / degrees_of_freedom as f32;
            }
        }
        Ok(UsualVariances(sums))
    }

    /// Enrols each person from up to `size` rows, from the row `first` on. Calls `take` with their template,
    /// each of their other rows and forgeries, and whether that row is genuine.
    fn for_each_claim(
        &self,
        first: usize,
        size: usize,
        mut take: impl FnMut(&Template, Embedding, bool) -> Result<()>,
    ) -> Result<()> {
        for [genuine, forged] in &self.people {
            let rows =
                genuine.iter().cycle().skip(first).take(genuine.len()).map(|&row| self.genuine.get(row));
            let size = size.min(genuine.len() - 1);
            let template = Template::of(rows.clone().take(size), true)?;
            rows.skip(size).try_for_each(|row| take(&template, row, true))?;
            forged.iter().try_for_each(|&row| take(&template, self.forged.get(row), false))?;
        }
        Ok(())
    }
}

/// `None` if nobody in `rows` was forged.
fn try_grow(
    rows: &Rows,
    columns: &[usize],
    embedder: &Embedder,
    seed: u64,
    exec: &Exec,
) -> Result<Option<ForgeryForest>> {
    let forged_people = ForgedPeople::new(rows, columns, embedder, exec)?;
    let variances = forged_people.usual_variances(columns.len())?;
    let (mut examples, mut first, scratch) = (Examples::default(), 0, &mut [0.0; MAX_INPUTS]);
    for size in EXAMPLE_TEMPLATES {
        forged_people.for_each_claim(first, size, |template, row, is_genuine| {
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

pub(super) fn grow(
    rows: &Rows,
    columns: &[usize],
    embedder: &Embedder,
    seed: u64,
    exec: &Exec,
) -> Result<ForgeryForest> {
    try_grow(rows, columns, embedder, seed, exec)?.ok_or_else(|| crate::Error::Data(TOO_FEW.into()))
}

/// The two scores of one held-out claim.
struct Claim {
    vote: f64,
    score: f64,
    is_genuine: bool,
}

/// Joins `forest` with the match score, and sets its thresholds by forests grown without each of `folds`.
pub(super) fn calibrate(
    forest: ForgeryForest,
    rows: &Rows,
    folds: &[Fold],
    embedded_folds: &[EmbeddedFold],
    seed: u64,
    exec: &Exec,
) -> Result<ForgeryDetector> {
    let (mut claims, mut people) = (TEMPLATE_ROWS.map(|_| Vec::new()), 0);
    for (fold, embedded) in folds.iter().zip(embedded_folds) {
        let [genuine, held_genuine] = people::split(&rows.genuine, &fold.held.people)?;
        let [forged, held_forged] = people::split(&rows.forged, &fold.held.people)?;
        let (columns, embedder) = (&fold.kept.columns, &embedded.embedder);
        let Some(forest) = try_grow(&Rows { genuine, forged }, columns, embedder, seed, exec)? else {
            continue;
        };
        let forged_people =
            ForgedPeople::new(&Rows { genuine: held_genuine, forged: held_forged }, columns, embedder, exec)?;
        people += forged_people.people.len();
        for (size, claims) in TEMPLATE_ROWS.into_iter().zip(&mut claims) {
            forged_people.for_each_claim(0, size, |template, row, is_genuine| {
                let probe = Probe::of([row]);
                let score = embedded.likelihood().score(
                    template.reference(embedded.usual_spread),
                    probe.get(),
                    probe.size,
                );
                buffer::push(claims, Claim { vote: forest.vote(template, row.columns), score, is_genuine })
            })?;
            exec.advance(0)?;
        }
    }
    ensure!(people >= 4, Data, "{TOO_FEW}");

    let match_weight = match_weight(claims.iter().flatten());
    let mut histogram = Histogram::new()?;
    let curves = claims.map(|claims| {
        histogram.clear();
        for claim in claims.iter().filter(|claim| !claim.is_genuine) {
            histogram.add(claim.vote + match_weight * claim.score);
        }
        ThresholdCurve::measured(&histogram.quantiles(FALSE_MATCHES_NEEDED))
    });
    let thresholds = Thresholds { evidence: Evidence::People(people as u64), curves: vec![curves] };
    Ok(ForgeryDetector { forest, match_weight: match_weight as f32, thresholds })
}

/// The weight of the match score beside the vote, by Fisher's linear discriminant.
fn match_weight<'a>(claims: impl Iterator<Item = &'a Claim> + Clone) -> f64 {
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
