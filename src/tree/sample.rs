//! Which rows a tree sees, and how often.

use std::ops::Range;

use rand::RngExt;

use crate::Result;
use crate::data::{ClassOrder, Dataset, Labels, copies};
use crate::exec::buffer;
use crate::exec::random::{Random, below, permutation};

/// How a tree's rows are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Draw {
    /// Every row once.
    All,
    /// This many draws with replacement.
    Bootstrap(usize),
    /// This many draws with replacement from each of at most this many classes, chosen at random.
    PerClass { draws: usize, classes: usize },
}

impl Draw {
    /// The draws that make up `share` of `rows`: at least one.
    pub(crate) fn share_of(rows: usize, share: f64) -> usize {
        (libm::round(rows as f64 * share) as usize).max(1)
    }
}

/// Draws samples of rows that are in class order.
pub(crate) struct Sampler {
    draw: Draw,
    /// The positions that are drawn from separately.
    strata: Vec<Range<usize>>,
    /// A row's weight is its relative chance of being drawn.
    weights: Option<Vec<f64>>,
    /// Each row's group, numbered without gaps, and the number of groups.
    groups: Option<(Vec<u32>, usize)>,
    copies: Vec<Follower>,
}

/// A row that is drawn when its copy is, and only then.
struct Follower {
    position: usize,
    /// The copy that is likeliest to be drawn.
    leader: usize,
    /// The follower's chance, as a share of the leader's.
    share: f64,
}

impl Sampler {
    /// Keeps the groups and the copies of `data` together. `weights` are in its order.
    pub(crate) fn of(
        data: &Dataset,
        order: &ClassOrder,
        draw: Draw,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        if data.groups().is_some() {
            return Self::new(order, draw, weights, copies::units(data)?.as_ref().map(Labels::indexes));
        }
        let mut sampler = Self::new(order, draw, weights, None)?;
        let sets = copies::copy_sets(data)?;
        if sets.is_empty() {
            return Ok(sampler);
        }
        let mut positions = buffer::filled(0, order.rows.len())?;
        for (position, &row) in order.rows.iter().enumerate() {
            positions[row] = position;
        }
        let chances = sampler.expected_draws()?;
        for set in sets {
            let members = set.iter().map(|&row| positions[row]);
            let leader = members.clone().max_by(|&a, &b| chances[a].total_cmp(&chances[b])).unwrap_or(0);
            for position in members.filter(|&position| position != leader) {
                let share = chances[position] / chances[leader];
                buffer::push(&mut sampler.copies, Follower { position, leader, share })?;
            }
        }
        Ok(sampler)
    }

    /// `weights` and `groups` are in the dataset's order.
    pub(super) fn new(
        order: &ClassOrder,
        draw: Draw,
        weights: Option<&[f64]>,
        groups: Option<&[u32]>,
    ) -> Result<Self> {
        let strata = match draw {
            Draw::PerClass { .. } => buffer::collect(order.spans().map(|(_, span)| span))?,
            _ => buffer::collect(std::iter::once(0..order.rows.len()))?,
        };
        let weights = weights.filter(|weights| weights.iter().any(|&weight| weight != weights[0]));
        let weights = weights.map(|weights| {
            // Scaled so that their sum cannot overflow.
            let largest = weights.iter().copied().fold(0.0, f64::max);
            buffer::collect(order.rows.iter().map(|&row| weights[row] / largest))
        });
        let groups = groups.map(|groups| {
            let by_group = ClassOrder::new(&buffer::collect(order.rows.iter().map(|&row| groups[row]))?)?;
            let mut numbers = buffer::filled(0, order.rows.len())?;
            for (number, (_, span)) in by_group.spans().enumerate() {
                by_group.rows[span].iter().for_each(|&position| numbers[position] = number as u32);
            }
            Ok((numbers, by_group.ends.len()))
        });
        Ok(Self {
            draw,
            strata,
            weights: weights.transpose()?,
            groups: groups.transpose()?,
            copies: Vec::new(),
        })
    }

    /// How often a tree draws each position, on average.
    pub(crate) fn expected_draws(&self) -> Result<Vec<f64>> {
        let weight = |position: usize| self.weights.as_ref().map_or(1.0, |weights| weights[position]);
        let mut expected = buffer::filled(1.0, self.strata.last().map_or(0, |last| last.end))?;
        if let Draw::Bootstrap(draws) | Draw::PerClass { draws, .. } = self.draw {
            for stratum in &self.strata {
                let total: f64 = stratum.clone().map(weight).sum();
                for position in stratum.clone() {
                    expected[position] = draws as f64 * weight(position) / total;
                }
            }
        }
        Ok(expected)
    }

    /// For each position, the share of the trees that leave it out, if weights make that differ.
    pub(crate) fn uneven_out_of_bag_shares(&self) -> Result<Option<Vec<f64>>> {
        // Groups are drawn evenly, whatever their rows weigh.
        if self.weights.is_none() || self.groups.is_some() {
            return Ok(None);
        }
        let mut shares = buffer::collect(self.expected_draws()?.into_iter().map(|draws| libm::exp(-draws)))?;
        for copy in &self.copies {
            shares[copy.position] = shares[copy.leader];
        }
        Ok(Some(shares))
    }

    /// Sets `counts` to each row's draws. Returns how often each row's group or copies were drawn,
    /// where the counts do not tell that.
    pub(crate) fn sample(&self, random: &mut Random, counts: &mut [u32]) -> Result<Option<Vec<u32>>> {
        let (Draw::Bootstrap(draws) | Draw::PerClass { draws, .. }) = self.draw else {
            counts.fill(1);
            return Ok(None);
        };
        counts.fill(0);
        let group_draws = self.draw_groups(random)?;
        let strata = match self.draw {
            Draw::PerClass { classes, .. } if classes < self.strata.len() => {
                let chosen = permutation(random, self.strata.len())?.into_iter().take(classes);
                &buffer::collect(chosen.map(|stratum| self.strata[stratum].clone()))?
            }
            _ => &self.strata,
        };
        match (&group_draws, &self.weights) {
            (None, None) => {
                for stratum in strata {
                    let counts = &mut counts[stratum.clone()];
                    (0..draws).for_each(|_| counts[below(random, counts.len())] += 1);
                }
            }
            (Some(group_draws), None) if self.draw == Draw::Bootstrap(counts.len()) => {
                counts.copy_from_slice(group_draws)
            }
            _ => {
                for stratum in strata {
                    let chances = stratum.clone().map(|row| {
                        self.weights.as_ref().map_or(1.0, |weights| weights[row])
                            * group_draws.as_ref().map_or(1.0, |draws| draws[row].into())
                    });
                    draw_weighted(random, chances, draws, &mut counts[stratum.clone()])?;
                }
            }
        }
        if self.copies.is_empty() { Ok(group_draws) } else { self.follow_leaders(random, counts) }
    }

    /// Gives each copy its share of its leader's draws, in place of its own.
    fn follow_leaders(&self, random: &mut Random, counts: &mut [u32]) -> Result<Option<Vec<u32>>> {
        let mut stand_in = None;
        for copy in &self.copies {
            if std::mem::take(&mut counts[copy.position]) > 0 {
                stand_in = Some(copy.leader);
            }
        }
        // A tree needs a row, even if only followers were drawn.
        if let Some(leader) = stand_in.filter(|_| counts.iter().all(|&count| count == 0)) {
            counts[leader] = 1;
        }
        let mut seen = buffer::collect(counts.iter().copied())?;
        for &Follower { position, leader, share } in &self.copies {
            seen[position] = counts[leader];
            // Rounding at random keeps the mean.
            let rounding = if share < 1.0 { random.random() } else { 0.0 };
            counts[position] = (f64::from(counts[leader]) * share + rounding) as u32;
        }
        Ok(Some(seen))
    }

    /// A bootstrap of the groups, as the draws of each row's group.
    fn draw_groups(&self, random: &mut Random) -> Result<Option<Vec<u32>>> {
        let Some((groups, count)) = &self.groups else { return Ok(None) };
        let mut drawn = buffer::filled(0, *count)?;
        (0..*count).for_each(|_| drawn[below(random, *count)] += 1);
        buffer::collect(groups.iter().map(|&group| drawn[group as usize])).map(Some)
    }
}

fn draw_weighted(
    random: &mut Random,
    chances: impl Iterator<Item = f64>,
    draws: usize,
    counts: &mut [u32],
) -> Result<()> {
    let mut total = 0.0;
    let ends = buffer::collect(chances.map(|chance| {
        total += chance;
        total
    }))?;
    if total == 0.0 {
        return Ok(());
    }
    // The first row of each equal slice of the total, so that a draw takes a step or two, not a search.
    let slices = ends.len();
    let slice_of = |point: f64| ((point / total * slices as f64) as usize).min(slices - 1);
    let mut row = 0;
    let firsts = buffer::collect((0..slices).map(|slice| {
        row += ends[row..].iter().take_while(|&&end| slice_of(end) < slice).count();
        row as u32
    }))?;
    for _ in 0..draws {
        let point = (random.random::<f64>() * total).min(total.next_down());
        let first = firsts[slice_of(point)] as usize;
        counts[first + ends[first..].iter().take_while(|&&end| end <= point).count()] += 1;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::random::stream;

    fn sample(classes: &[u32], draw: Draw, weights: Option<&[f64]>, groups: Option<&[u32]>) -> Vec<u32> {
        let mut counts = vec![0; classes.len()];
        let sampler = Sampler::new(&ClassOrder::new(classes).unwrap(), draw, weights, groups).unwrap();
        sampler.sample(&mut stream(3, &[]), &mut counts).unwrap();
        counts
    }

    #[test]
    fn draws_follow_the_weights() {
        let counts = sample(&[0; 4], Draw::Bootstrap(100_000), Some(&[1.0, 0.0, 6.0, 3.0]), None);
        for (count, expected) in counts.into_iter().zip([10_000, 0, 60_000, 30_000_u32]) {
            assert!(count.abs_diff(expected) <= expected / 30, "{count} for {expected}");
        }
    }

    #[test]
    fn each_class_gets_its_draws() {
        let counts = sample(&[0, 0, 0, 0, 0, 1], Draw::PerClass { draws: 7, classes: 2 }, None, None);
        assert_eq!((counts[..5].iter().sum::<u32>(), counts[5]), (7, 7));
    }

    #[test]
    fn a_group_is_drawn_whole() {
        let groups: Vec<u32> = (0..60).map(|row| row / 3 * 5).collect();
        let counts = sample(&[0; 60], Draw::Bootstrap(60), None, Some(&groups));
        assert!(counts.chunks(3).all(|group| group == [group[0]; 3]) && counts.contains(&0));
    }
}
