//! Growing one tree, depth first, on a stack of its own.

use std::ops::Range;

use super::candidates::ColumnPool;
use super::node::{Entries, MAX_WEIGHT, Node, Run, SLACK, splat_bytes};
use super::split::{self, Split, Splitter, threshold};
use super::{Block, CutSearch, Limits, Rule, Sampler};
use crate::Result;
use crate::exec::random::Random;
use crate::exec::simd::{Kernels, prefetch};
use crate::exec::{Exec, buffer};

/// Columns drawn at first after a node's candidates gave no cut. Each further try draws twice as many.
const EXTRA_CANDIDATES: usize = 4;

/// What all trees of a forest have in common.
#[derive(Clone, Copy)]
pub(crate) struct GrowthPlan {
    pub(crate) limits: Limits,
    pub(crate) search: CutSearch,
    /// The size of a tree's own subset of the columns. The rest are its reserve.
    pub(crate) own_columns: usize,
    /// Whether nodes draw whole strips of columns, whose codes one load fetches. Neighbours then compete
    /// together, so the block's columns must be in random order.
    pub(crate) draws_strips: bool,
    pub(crate) extension: Option<Extension>,
    pub(crate) kernels: Kernels,
}

impl GrowthPlan {
    /// Trees that see every column and stop at their limits.
    pub(crate) fn new(limits: Limits, search: CutSearch) -> Self {
        Self {
            limits,
            search,
            own_columns: usize::MAX,
            draws_strips: false,
            extension: None,
            kernels: Kernels::chosen(),
        }
    }
}

/// The imbalance rule (Liu and Liu, 2019): where the minority's share of a would-be leaf is above the
/// threshold, the reserve joins the candidates and growth goes on past the limits.
#[derive(Clone, Copy)]
pub(crate) struct Extension {
    pub(crate) minority: u32,
    pub(crate) threshold: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum GrownNode {
    /// Its classes are at this place in the tree's list.
    Leaf(Range<usize>),
    /// The right child follows the left. `gain` is the fall in draws × impurity.
    Split { column: u32, left: u32, draws: u32, gain: f64, rule: Rule },
}

/// A tree as it grew. The root is first, and children come after their parents.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct GrownTree {
    pub(crate) nodes: Vec<GrownNode>,
    /// The leaves' classes, each with its draws.
    pub(crate) classes: Vec<(u32, u32)>,
    pub(crate) categories: Vec<u32>,
    /// In a search that keeps gains: where each node's gains end.
    gain_ends: Vec<usize>,
    /// Splits that only the imbalance rule allowed.
    pub(crate) extended: usize,
}

/// A node yet to be grown. Its entries and runs reach to the top of their stacks when its turn comes.
#[derive(Clone, Copy)]
struct Pending {
    index: usize,
    first_entry: usize,
    first_run: usize,
    draws: u32,
    depth: usize,
    extended: bool,
}

/// One thread's buffers for growing trees on a block.
pub(crate) struct Grower<'a> {
    block: &'a Block<'a>,
    plan: GrowthPlan,
    /// Those that a node draws.
    candidates: usize,
    splitter: Splitter<'a>,
    /// Each row's draws in the last tree.
    pub(crate) counts: Vec<u32>,
    /// Those of the nodes at even depths, and at odd ones.
    entries: [Entries; 2],
    heaviest: u32,
    runs: Vec<Run>,
    spare_runs: Vec<Run>,
    pending: Vec<Pending>,
    /// The tree's own columns.
    columns: ColumnPool,
    /// All columns, if nodes may use the reserve.
    with_reserve: Option<(Extension, ColumnPool)>,
    pub(crate) tree: GrownTree,
}

impl<'a> Grower<'a> {
    pub(crate) fn new(block: &'a Block<'a>, plan: GrowthPlan) -> Result<Self> {
        let with_reserve =
            plan.extension.map(|rule| ColumnPool::new(block.width(), false).map(|all| (rule, all)));
        Ok(Self {
            block,
            plan,
            candidates: plan.limits.candidates(block.width()),
            splitter: Splitter::new(block, plan.limits.criterion, plan.search)?,
            counts: buffer::filled(0, block.rows())?,
            entries: Default::default(),
            heaviest: 1,
            runs: Vec::new(),
            spare_runs: buffer::filled(Run::default(), block.order.ends.len())?,
            pending: Vec::new(),
            columns: ColumnPool::new(block.width(), plan.draws_strips)?,
            with_reserve: with_reserve.transpose()?,
            tree: GrownTree::default(),
        })
    }

    /// Draws a sample and grows `self.tree` on it. Returns what [`Sampler::sample`] does.
    pub(crate) fn grow(
        &mut self,
        sampler: &Sampler,
        random: &mut Random,
        exec: &Exec,
    ) -> Result<Option<Vec<u32>>> {
        let seen = sampler.sample(random, &mut self.counts)?;
        let draws = self.enter_rows()?;
        self.columns.start_tree(self.plan.own_columns, random);
        if let Some((_, pool)) = &mut self.with_reserve {
            pool.start_tree(usize::MAX, random);
        }

        let GrownTree { nodes, classes, categories, gain_ends, extended } = &mut self.tree;
        nodes.clear();
        classes.clear();
        categories.clear();
        gain_ends.clear();
        self.splitter.gains.clear();
        *extended = 0;
        buffer::push(nodes, GrownNode::Leaf(0..0))?;
        self.pending.clear();
        buffer::push(
            &mut self.pending,
            Pending { index: 0, first_entry: 0, first_run: 0, draws, depth: 0, extended: false },
        )?;
        while let Some(pending) = self.pending.pop() {
            exec.check_for(pending.draws as usize)?;
            if !self.split(pending, random)? {
                let start = self.tree.classes.len();
                buffer::reserve(&mut self.tree.classes, self.runs.len() - pending.first_run)?;
                self.tree
                    .classes
                    .extend(self.runs.drain(pending.first_run..).map(|run| (run.class, run.draws)));
                self.tree.nodes[pending.index] = GrownNode::Leaf(start..self.tree.classes.len());
            }
        }
        self.set_thresholds();
        Ok(seen)
    }

    /// On tall data each value is a cache miss. Left until now, the misses overlap.
    fn set_thresholds(&mut self) {
        const NODES_AHEAD: usize = 64;
        let nodes = &mut self.tree.nodes;
        for index in 0..nodes.len() {
            if let Some(&GrownNode::Split { column, rule: Rule::Between { ranks, .. }, .. }) =
                nodes.get(index + NODES_AHEAD)
            {
                let values = self.block.column(column).values.as_ptr();
                ranks.into_iter().for_each(|rank| prefetch(values.wrapping_add(rank as usize)));
            }
            if let GrownNode::Split { column, rule, .. } = &mut nodes[index]
                && let Rule::Between { ranks, at, missing_left } = *rule
            {
                *rule =
                    Rule::Threshold { at: threshold(self.block.column(*column), ranks, at), missing_left };
            }
        }
    }

    /// For each node of the last tree, its candidates and their gains, if the search keeps those.
    pub(crate) fn candidate_gains(&self) -> impl Iterator<Item = &[(u32, f32)]> {
        self.tree
            .gain_ends
            .iter()
            .scan(0, |start, &end| Some(&self.splitter.gains[std::mem::replace(start, end)..end]))
    }

    /// Turns the counts into the root's entries and runs, and returns its draws.
    fn enter_rows(&mut self) -> Result<u32> {
        let (draws, heaviest) =
            self.counts.iter().fold((0, 1), |(sum, max), &count| (sum + count, count.max(max)));
        self.heaviest = heaviest.min(MAX_WEIGHT);
        let room = self.counts.len() + (draws / MAX_WEIGHT) as usize + 2 * SLACK;
        self.entries[0].grow(room)?;
        let Entries { rows, weights } = &mut self.entries[0];
        let (rows, weights) = (&mut rows[..room], &mut weights[..room]);
        self.runs.clear();
        let mut end = 0;
        for (class, span) in self.block.order.spans() {
            let mut class_draws = 0;
            for (row, &count) in span.clone().zip(&self.counts[span]) {
                class_draws += count;
                let mut count = count;
                while count > MAX_WEIGHT {
                    (rows[end], weights[end]) = (row as i32, splat_bytes(MAX_WEIGHT));
                    (end, count) = (end + 1, count - MAX_WEIGHT);
                }
                (rows[end], weights[end]) = (row as i32, splat_bytes(count));
                end += usize::from(count > 0);
            }
            if class_draws > 0 {
                buffer::push(&mut self.runs, Run { class, end: end as u32, draws: class_draws })?;
            }
        }
        Ok(draws)
    }

    /// Splits the node and queues its children, unless it is a leaf.
    fn split(&mut self, pending: Pending, random: &mut Random) -> Result<bool> {
        let runs = &self.runs[pending.first_run..];
        let [_, .., last] = runs else { return Ok(false) };
        let [even, odd] = &mut self.entries;
        let (own, children) = if pending.depth.is_multiple_of(2) { (even, odd) } else { (odd, even) };
        let node = Node {
            len: last.end as usize,
            draws: pending.draws,
            rows: &own.rows[pending.first_entry..],
            weights: &own.weights[pending.first_entry..],
            heaviest: self.heaviest,
            runs,
            kernels: self.plan.kernels,
        };
        let (limits, width, candidates) = (&self.plan.limits, self.block.width(), self.candidates);
        let mut found = None;
        let within_limits =
            pending.depth < limits.max_depth && node.draws >= limits.min_split.max(2 * limits.min_leaf);
        if !pending.extended && within_limits {
            // Rounding must not turn a gain of exactly the minimum, such as 0, into a refusal.
            let enough = (limits.min_gain - 1e-9) * f64::from(node.draws);
            found = best_split(
                &mut self.splitter,
                &node,
                &mut self.columns,
                limits,
                candidates,
                limits.min_leaf,
                random,
            )?
            .filter(|found| found.gain >= enough);
        }
        if self.plan.search == CutSearch::CoarseWithGains {
            buffer::push(&mut self.tree.gain_ends, self.splitter.gains.len())?;
        }
        let extended = found.is_none();
        if extended
            && pending.depth < width
            && let Some((rule, pool)) = &mut self.with_reserve
            && rule.applies(&node)
        {
            found = best_split(&mut self.splitter, &node, pool, limits, candidates, 1, random)?;
        }
        let Some(Found { split, gain, left_draws }) = found else { return Ok(false) };

        let rule = self.splitter.rule(split, 2 * left_draws >= node.draws, &mut self.tree.categories)?;
        let left = self.tree.nodes.len();
        buffer::reserve(&mut self.tree.nodes, 2)?;
        self.tree.nodes.extend([GrownNode::Leaf(0..0), GrownNode::Leaf(0..0)]);
        self.tree.nodes[pending.index] = GrownNode::Split {
            column: split.column,
            left: left as u32,
            draws: node.draws,
            gain: gain.max(0.0),
            rule,
        };
        self.tree.extended += usize::from(extended);

        let parts = &self.splitter.left[..runs.len()];
        let right_entry =
            pending.first_entry + parts.iter().map(|part| part.entries as usize).sum::<usize>() + SLACK;
        // Children of one class each are leaves, which need no entries.
        let is_whole = |run: usize| (parts[run].draws == 0) | (parts[run].draws == runs[run].draws);
        if !((runs.len() == 2) & is_whole(0) & is_whole(1)) {
            children.grow(pending.first_entry + node.len + 3 * SLACK)?;
            children.partition(&node, self.splitter.keys(), split.cut, [pending.first_entry, right_entry]);
        }
        let left_runs = self.divide_runs(pending.first_run)?;
        let left = Pending { index: left, draws: left_draws, depth: pending.depth + 1, extended, ..pending };
        let right = Pending {
            index: left.index + 1,
            first_entry: right_entry,
            first_run: left.first_run + left_runs,
            draws: pending.draws - left_draws,
            ..left
        };
        buffer::reserve(&mut self.pending, 2)?;
        self.pending.extend([left, right]);
        Ok(true)
    }

    /// Replaces a node's runs with its left child's and then its right child's. Returns the left
    /// child's number of runs.
    fn divide_runs(&mut self, first_run: usize) -> Result<usize> {
        let runs = &mut self.runs[first_run..];
        let (mut left_runs, mut right_runs, mut left_end) = (0, 0, 0);
        for index in 0..runs.len() {
            let (run, part) = (runs[index], self.splitter.left[index]);
            left_end += part.entries;
            runs[left_runs] = Run { end: left_end, draws: part.draws, ..run };
            self.spare_runs[right_runs] =
                Run { end: run.end - left_end, draws: run.draws - part.draws, ..run };
            left_runs += usize::from(part.draws > 0);
            right_runs += usize::from(part.draws < run.draws);
        }
        self.runs.truncate(first_run + left_runs);
        // Most nodes have too few for a call that copies them at once.
        self.spare_runs[..right_runs].iter().try_for_each(|&run| buffer::push(&mut self.runs, run))?;
        Ok(left_runs)
    }
}

impl Extension {
    fn applies(self, node: &Node) -> bool {
        let minority = node.runs.iter().find(|run| run.class == self.minority);
        minority.is_some_and(|run| f64::from(run.draws) > self.threshold * f64::from(node.draws))
    }
}

struct Found {
    split: Split,
    gain: f64,
    left_draws: u32,
}

/// The best split on `candidates` columns drawn from `columns`. While no drawn column
/// can be cut, more are drawn.
#[inline(always)]
fn best_split(
    splitter: &mut Splitter,
    node: &Node,
    columns: &mut ColumnPool,
    limits: &Limits,
    candidates: usize,
    min_leaf: u32,
    random: &mut Random,
) -> Result<Option<Found>> {
    columns.start_node();
    let (mut count, mut extra) = (candidates.min(columns.remaining()), EXTRA_CANDIDATES);
    while count > 0 {
        if let Some(split) = split::find(splitter, node, columns, count, min_leaf, random)? {
            let sides = splitter.sides(node);
            let [left, right, whole] = sides.map(|side| limits.criterion.purity(side));
            return Ok(Some(Found { split, gain: left + right - whole, left_draws: sides[0].draws }));
        }
        if (0..node.len).any(|entry| node.draws - node.weight(entry) < min_leaf) {
            break;
        }
        (count, extra) = (extra.min(columns.remaining()), 2 * extra);
    }
    Ok(None)
}
