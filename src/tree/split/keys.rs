//! The order that a column gives a node's entries, at full precision.
//!
//! Missing values and categories are ordered here, so that every search sees plain integers.

use std::ops::Range;

use rand::Rng;

use super::kinds::{Rule, Split};
use crate::Result;
use crate::data::ranks::Ranked;
use crate::exec::{buffer, random};
use crate::tree::node::{Node, SLACK};

/// One way to order a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum View {
    /// By value, missing values last.
    Values,
    /// By value, missing values first.
    MissingFirst,
    /// Categories by their share of about half of the classes, which this seed picks. With two
    /// classes, the best of all subsets of the categories is then a cut (Breiman and others, 1984).
    Shares(u64),
    /// Categories in the random order that this seed gives.
    Shuffled(u64),
}

/// One category's draws in a node.
#[derive(Clone, Copy, Default)]
struct CategoryDraws {
    draws: u32,
    /// The draws of the chosen classes, and later the category's key.
    value: u32,
}

pub(super) struct Keys {
    /// One for each entry; the slack repeats the first.
    pub(super) keys: Vec<i32>,
    pub(super) low: i32,
    pub(super) high: i32,
    /// The key of missing values, if the node has any and the view is by value.
    pub(super) missing: Option<i32>,
    view: View,
    /// By rank. All zero between uses.
    category_draws: Vec<CategoryDraws>,
    /// The node's categories in key order, each as a sort key above its rank.
    present: Vec<u64>,
}

impl Keys {
    pub(super) fn new() -> Self {
        Self {
            keys: Vec::new(),
            low: 0,
            high: 0,
            missing: None,
            view: View::Values,
            category_draws: Vec::new(),
            present: Vec::new(),
        }
    }

    /// Fetches the ranks alone: the keys of `View::Values` where nothing is missing. Leaves the range unset.
    pub(super) fn fetch(&mut self, node: &Node, column: &Ranked) {
        let rows = node.rows[..node.len].iter().map(|&row| row as usize);
        self.fill_with(node, |keys| {
            column.for_each_rank(keys.iter_mut().zip(rows), |key, rank| *key = rank as i32)
        });
    }

    /// Fetches the ranks of just these entries.
    pub(super) fn fetch_some(&mut self, node: &Node, column: &Ranked, entries: &[i32]) {
        let rows = entries.iter().map(|&entry| (entry as usize, node.rows[entry as usize] as usize));
        self.fill_with(node, |keys| column.for_each_rank(rows, |entry, rank| keys[entry] = rank as i32));
    }

    /// The keys, to be written by value with none of them missing. The range is left unset, and the slack as it is.
    #[inline]
    pub(super) fn by_value(&mut self) -> &mut [i32] {
        (self.view, self.missing) = (View::Values, None);
        &mut self.keys
    }

    /// Has `fill` write those keys.
    pub(super) fn fill_with(&mut self, node: &Node, fill: impl FnOnce(&mut [i32])) {
        fill(self.by_value());
        self.pad(node);
    }

    /// Sets the keys and their range.
    pub(super) fn order(&mut self, node: &Node, column: &Ranked, view: View) -> Result<()> {
        self.fetch(node, column);
        self.order_ranks(node, column, view)
    }

    /// The same, where the keys are the ranks so far.
    pub(super) fn order_ranks(&mut self, node: &Node, column: &Ranked, view: View) -> Result<()> {
        match view {
            View::Shares(seed) | View::Shuffled(seed) => self.order_categories(node, column, seed, view)?,
            View::Values | View::MissingFirst => {
                let absent = column.distinct as i32;
                (self.low, self.high) = node.key_range(&self.keys, absent);
                if self.low == absent {
                    self.high = absent;
                } else if column.has_missing && self.keys[..node.len].contains(&absent) {
                    self.move_missing(node, absent, view);
                }
            }
        }
        Ok(())
    }

    /// Puts the missing values at the end that `view` names, far enough off to get a one-byte code of their own.
    pub(super) fn move_missing(&mut self, node: &Node, from: i32, view: View) {
        let (low, high) = node.key_range(&self.keys, from);
        let gap = ((high - low) >> 6) + 1;
        let to = if view == View::MissingFirst { low - gap } else { high + gap };
        self.keys[..node.len + SLACK].iter_mut().for_each(|key| *key = if *key == from { to } else { *key });
        (self.low, self.high, self.missing, self.view) = (low.min(to), high.max(to), Some(to), view);
    }

    fn order_categories(&mut self, node: &Node, column: &Ranked, seed: u64, view: View) -> Result<()> {
        buffer::grow(&mut self.category_draws, column.levels())?;
        self.present.clear();
        buffer::reserve(&mut self.present, column.levels().min(node.len))?;
        let mut halves = [0, 0];
        for (index, (span, run)) in node.spans().zip(node.runs).enumerate() {
            let coin = (seed.rotate_right(index as u32) & 1) as usize;
            let half =
                if 2 * halves[coin] + u64::from(run.draws) > node.draws.into() { 1 - coin } else { coin };
            halves[half] += u64::from(run.draws);
            for (&rank, &weight) in self.keys[span.clone()].iter().zip(&node.weights[span]) {
                let (counts, weight) = (&mut self.category_draws[rank as usize], u32::from(weight as u8));
                if counts.draws == 0 {
                    self.present.push(rank as u64);
                }
                *counts = CategoryDraws {
                    draws: counts.draws + weight,
                    value: counts.value + weight * half as u32,
                };
            }
        }

        let mut shuffler = matches!(view, View::Shuffled(_)).then(|| random::stream(seed, &[]));
        for category in &mut self.present {
            let CategoryDraws { draws, value } = self.category_draws[*category as usize];
            let share = (value as f32 / draws as f32).to_bits();
            *category |= u64::from(shuffler.as_mut().map_or(share, Rng::next_u32)) << 32;
        }
        self.present.sort_unstable();
        for (key, &category) in self.present.iter().enumerate() {
            self.category_draws[category as u32 as usize].value = key as u32;
        }
        self.keys[..node.len]
            .iter_mut()
            .for_each(|key| *key = self.category_draws[*key as usize].value as i32);
        self.present
            .iter()
            .for_each(|&category| self.category_draws[category as u32 as usize] = CategoryDraws::default());
        (self.low, self.high, self.view) = (0, self.present.len() as i32 - 1, view);
        self.pad(node);
        Ok(())
    }

    fn pad(&mut self, node: &Node) {
        let first = self.keys[0];
        self.keys[node.len..][..SLACK].fill(first);
    }

    /// The rule that sends the keys up to `cut` left. Whatever the node did not see joins the larger side.
    #[inline(always)]
    pub(super) fn rule(
        &self,
        column: &Ranked,
        split: Split,
        left_is_larger: bool,
        categories: &mut Vec<u32>,
    ) -> Result<Rule> {
        if matches!(self.view, View::Shares(_) | View::Shuffled(_)) {
            let (left, right) = self.present.split_at(split.cut as usize + 1);
            let smaller = if left_is_larger { right } else { left };
            let start = categories.len();
            buffer::reserve(categories, smaller.len())?;
            let listed = smaller.iter().filter_map(|&category| column.values.get(category as u32 as usize));
            categories.extend(listed.map(|&category| category as u32));
            categories[start..].sort_unstable();
            let missing_is_listed = categories.len() - start < smaller.len();
            let missing_left = missing_is_listed != left_is_larger;
            return Ok(Rule::Categories {
                listed: start..categories.len(),
                listed_left: !left_is_larger,
                missing_left,
            });
        }

        let missing_left = self.missing.map_or(left_is_larger, |missing| missing <= split.cut);
        Ok(match split.neighbours {
            (_, above) if Some(above) == self.missing => Rule::Threshold { at: f64::INFINITY, missing_left },
            (below, above) => {
                Rule::Between { ranks: [below as u32, above as u32], at: split.threshold, missing_left }
            }
        })
    }
}

/// The threshold between two of a column's ranks: `at` if it is given, and otherwise midway.
pub(in crate::tree) fn threshold(column: &Ranked, [below, above]: [u32; 2], at: Option<f64>) -> f64 {
    let gap = column.values[below as usize]..column.values[above as usize];
    simplest(at.unwrap_or_else(|| midway(&gap)), gap)
}

/// A value in `gap`, which neither overflows nor rounds onto its end.
fn midway(gap: &Range<f64>) -> f64 {
    let middle = gap.start / 2.0 + gap.end / 2.0;
    if gap.contains(&middle) { middle } else { gap.start }
}

/// An `f32` next to `at` if there is one in `gap`, because prediction compares those fastest.
fn simplest(at: f64, gap: Range<f64>) -> f64 {
    let nearest = at as f32;
    [nearest, nearest.next_down(), nearest.next_up()]
        .map(f64::from)
        .into_iter()
        .find(|it| gap.contains(it))
        .unwrap_or(at)
}
