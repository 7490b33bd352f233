//! Templates and probes made of held-out people's points, and their comparison across sessions.

use super::held_out::HeldOutPerson;
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::matcher::embedding::{Embedder, Embeddings, Quality};
use crate::matcher::sizes::{Design, session_weight};
use crate::plda::{BATCH, Likelihood, Probes, Reference, TemplateMatrix, TemplateSize};

/// Some people's points, by session.
pub(super) struct Trials {
    axis_count: usize,
    points: Vec<f32>,
    /// None is without a session.
    pub(super) people: Vec<HeldOutPerson>,
    /// The share of the variance that a session's rows are known to have in common.
    session_share: f64,
    /// For each axis, among these people.
    axes: Vec<AxisMoments>,
}

#[derive(Clone, Copy, Default)]
struct AxisMoments {
    centre: f32,
    between: f32,
    within: f32,
}

/// Means of points, which serve as templates or as probes.
#[derive(Default)]
pub(super) struct Means {
    values: Vec<f32>,
    squares: Vec<f32>,
    /// For each mean, its person's place, and a bit for each of their sessions that it has rows of.
    sources: Vec<(usize, u8)>,
}

/// What one score is of. Templates and probes that share a session are not compared.
#[derive(Clone, Copy)]
pub(super) enum Claim {
    /// The person's place.
    Mated(usize),
    /// The places of the template's person and of the probe's.
    NonMated([usize; 2]),
}

impl Trials {
    /// `points` has a row of `axis_count` for each place in the sessions of `people`.
    pub(super) fn new(
        points: Vec<f32>,
        axis_count: usize,
        people: Vec<HeldOutPerson>,
        session_share: f64,
    ) -> Self {
        let mut trials = Self { axis_count, points, people, session_share, axes: Vec::new() };
        let [mut sums, mut squares, mut within] = [(); 3].map(|()| vec![0.0; axis_count]);
        let (mut rows, mut own) = (0, vec![0.0; axis_count]);
        for person in &trials.people {
            own.fill(0.0);
            let places = person.sessions.iter().cloned().flatten();
            let count = places.clone().count();
            for point in places.clone().map(|place| trials.point(place)) {
                own.iter_mut().zip(point).for_each(|(sum, x)| *sum += x / count as f32);
            }
            for point in places.map(|place| trials.point(place)) {
                within
                    .iter_mut()
                    .zip(point)
                    .zip(&own)
                    .for_each(|((sum, x), mean)| *sum += (x - mean) * (x - mean));
            }
            for ((sum, square), &mean) in sums.iter_mut().zip(&mut squares).zip(&own) {
                *sum += count as f32 * mean;
                *square += count as f32 * mean * mean;
            }
            rows += count;
        }
        let (free, rows) = ((rows - trials.people.len()).max(1) as f32, rows.max(1) as f32);
        let axis = |axis: usize| {
            let (centre, within) = (sums[axis] / rows, within[axis] / free);
            let of_means = squares[axis] / rows - centre * centre;
            AxisMoments { centre, between: (of_means - within * (1.0 - free / rows)).max(0.0), within }
        };
        trials.axes = (0..axis_count).map(axis).collect();
        trials
    }

    /// Of the rows that `embedder` finds usual. Their qualities come back too.
    pub(super) fn of_usual(
        embedder: &Embedder,
        embedded: Embeddings,
        people: &[HeldOutPerson],
        session_share: f64,
    ) -> Result<(Self, Vec<Quality>)> {
        let (axis_count, qualities) =
            (embedder.plda.axis_count(), buffer::collect(embedded.iter().map(|row| row.quality))?);
        let (mut points, mut kept, mut usual) = (embedded.into_points(), Vec::new(), Vec::new());
        for HeldOutPerson { class, sessions } in people {
            let mut person = HeldOutPerson { class: *class, sessions: Vec::new() };
            for session in sessions {
                let start = usual.len();
                for place in session.clone().filter(|&place| qualities[place].unusual.is_none()) {
                    points
                        .copy_within(place * axis_count..(place + 1) * axis_count, usual.len() * axis_count);
                    buffer::push(&mut usual, qualities[place])?;
                }
                person.sessions.extend(Some(start..usual.len()).filter(|rows| !rows.is_empty()));
            }
            kept.extend(Some(person).filter(|person| !person.sessions.is_empty()));
        }
        Ok((Self::new(points, axis_count, kept, session_share), usual))
    }

    pub(super) fn point(&self, place: usize) -> &[f32] {
        &self.points[place * self.axis_count..][..self.axis_count]
    }

    /// For each axis, the variance of all the points.
    pub(super) fn total_variances(&self) -> impl Iterator<Item = f32> {
        self.axes.iter().map(|axis| axis.between + axis.within)
    }

    /// Up to `each` means of every person, in turn from each of their sessions from the one at `first`. A mean
    /// leaves one session out, for the other side of a mated claim. If that leaves too few rows for the `design`,
    /// the mean stands in for it with those that there are.
    pub(super) fn means(&self, design: Design, each: usize, first: usize) -> Result<Means> {
        let mut means = Means::default();
        let mut mean = vec![0.0; self.axis_count];
        for (owner, HeldOutPerson { sessions, .. }) in self.people.iter().enumerate() {
            let count = design.sessions.min(sessions.len() - 1).max(1);
            let runs: usize = sessions.iter().map(|rows| rows.len().div_ceil(design.rows)).sum();
            let passes = each.min(runs).div_ceil(sessions.len());
            for turn in 0..each.min(runs) {
                let (pass, mut used, mut noise) = (turn / sessions.len(), 0, 0.0);
                mean.fill(0.0);
                for session in (first + turn..).take(count).map(|session| session % sessions.len()) {
                    let (all, rows) = (&sessions[session], sessions[session].len().min(design.rows));
                    let start = all.start + (all.len() - rows) * pass / (passes - 1).max(1);
                    for point in (start..start + rows).map(|place| self.point(place)) {
                        mean.iter_mut().zip(point).for_each(|(sum, x)| *sum += x / (rows * count) as f32);
                    }
                    used |= 1 << session;
                    noise += self.noise(Design::rows(rows)) / (count * count) as f32;
                }
                self.rescale(&mut mean, noise, self.noise(design));
                buffer::reserve(&mut means.values, self.axis_count)?;
                buffer::reserve(&mut means.squares, self.axis_count)?;
                means.values.extend_from_slice(&mean);
                means.squares.extend(mean.iter().map(|x| x * x));
                buffer::push(&mut means.sources, (owner, used))?;
            }
        }
        Ok(means)
    }

    /// The share of a row's within-person variance that such a mean keeps.
    fn noise(&self, design: Design) -> f32 {
        (design.sessions as f64 * session_weight(self.session_share, design.rows as f64)).recip() as f32
    }

    /// Scales a `mean` that has one noise to the variance of one with another.
    fn rescale(&self, mean: &mut [f32], from: f32, to: f32) {
        if from > to {
            for (x, AxisMoments { centre, between, within }) in mean.iter_mut().zip(&self.axes) {
                let variance = |noise: f32| between + noise * within + f32::MIN_POSITIVE;
                *x = centre + (*x - centre) * (variance(to) / variance(from)).sqrt();
            }
        }
    }

    /// Calls `take` with the score of every probe against every template, which has this `size`.
    pub(super) fn compare(
        &self,
        likelihood: &Likelihood,
        (templates, size): (&Means, TemplateSize),
        probes: &Means,
        exec: &Exec,
        mut take: impl FnMut(Claim, f64) -> Result<()>,
    ) -> Result<()> {
        if templates.sources.is_empty() {
            return Ok(());
        }
        let references =
            templates.values.chunks(self.axis_count).map(|mean| Reference { mean, size, variance: 1.0 });
        let matrix = TemplateMatrix::new(likelihood, references)?;
        let mut scores = buffer::table(BATCH, matrix.people())?;
        let batches =
            probes.values.chunks(BATCH * self.axis_count).zip(probes.squares.chunks(BATCH * self.axis_count));
        for ((values, squares), sources) in batches.zip(probes.sources.chunks(BATCH)) {
            matrix.score(Probes { values, squares }, &mut scores);
            for (&(prober, sessions), scores) in sources.iter().zip(scores.chunks(matrix.people())) {
                for (&(owner, enrolled), &score) in templates.sources.iter().zip(scores) {
                    if owner != prober {
                        take(Claim::NonMated([owner, prober]), score)?;
                    } else if sessions & enrolled == 0 {
                        take(Claim::Mated(owner), score)?;
                    }
                }
            }
            exec.advance(0)?;
        }
        Ok(())
    }
}
