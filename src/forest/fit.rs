//! Growing a forest.

use super::grow::{Grown, Growth};
use super::importance::{Importance, permutation_importance};
use super::kinds::limits_size;
use super::out_of_bag::{Coverage, OutOfBag, out_of_bag};
use super::smoothing::Smoothing;
use super::{ClassWeights, ForestOptions, ImbalanceThreshold, Sampling, TreeKind, trial};
use crate::Result;
use crate::data::ranker::rank_columns;
use crate::data::{ClassOrder, Dataset, Labels, OnDemand, Panel};
use crate::error::{ensure, fail};
use crate::exec::{Exec, Stage, buffer};
use crate::serve::Forest;
use crate::shap::LeafCounts;
use crate::tree::{Block, Criterion, CutSearch, Draw, Extension, GrowthPlan, Limits, Sampler};

/// What to grow.
#[derive(Clone, Copy)]
pub(crate) struct Recipe<'a> {
    pub(crate) options: &'a ForestOptions,
    pub(crate) extra_trees: bool,
    /// Whether a decision threshold or a calibration will be fitted to the scores.
    pub(crate) tuned: bool,
    /// Whether out-of-bag scores are wanted.
    pub(crate) out_of_bag: bool,
    pub(crate) seed: u64,
}

pub(crate) struct Fitted {
    pub(crate) forest: Forest,
    pub(crate) counts: LeafCounts,
    pub(crate) importance: Importance,
    /// Splits that only the imbalance rule allowed.
    pub(crate) extended: usize,
    pub(crate) out_of_bag: OutOfBag,
    /// Empty unless it had a choice.
    pub(crate) kinds: Vec<TreeKind>,
}

/// `data` is [`Dataset::learnable`].
pub(crate) fn fit(data: &Dataset, recipe: Recipe, exec: &Exec) -> Result<Fitted> {
    fit_like(data, recipe, &[], exec)
}

/// With the `chosen` kinds of tree of an earlier fit to the same recipe, if there are any.
pub(crate) fn fit_like(data: &Dataset, recipe: Recipe, chosen: &[TreeKind], exec: &Exec) -> Result<Fitted> {
    let (options, labels) = (recipe.options, data.required_labels()?);
    let defaults = if recipe.tuned { tuned_limits(data.rows()) } else { Limits::FULL };
    let limits = defaults.overridden_by(&options.growth);
    exec.stage(Stage::Training, limits.trees)?;

    let order = ClassOrder::new(labels.indexes())?;
    let weights = draw_weights(labels, data.weights(), &options.class_weights)?;
    let draw = choose_draw(&recipe, &order, weights.is_some(), limits.sampling)?;
    let sampler = Sampler::of(data, &order, draw, weights.as_deref())?;
    let coverage = Coverage::of(&sampler, &order, data.weights())?;
    if options.permutation_importance
        && let Coverage::Lacks(class) = coverage
    {
        fail!(
            Option,
            "permutation-importance needs out-of-bag rows, and the weights put all of class '{}' into \
             nearly every tree; sampling 'balanced' does not",
            labels.classes().name(class as usize)
        );
    }
    let panel = data.panel(exec)?.select_rows(&order.rows)?;
    let (mut ranked, mut on_demand) = (Vec::new(), None);
    // Every cell of a category is checked, so that no error depends on what the trees happen to draw.
    let block =
        if ranks_on_demand(&limits, &order, data.columns()) && data.schema().categorical().next().is_none() {
            Block::on_demand(&order, on_demand.insert(OnDemand::new(panel.clone())?))
        } else {
            ranked = rank_columns(&panel, data.schema(), true, exec)?;
            // That at most doubles the codes, and saves the nodes a second search.
            if 2 * ranked.iter().filter(|column| column.is_sparse()).count() <= ranked.len() {
                ranked.iter_mut().try_for_each(|column| column.expand(panel.rows()))?;
            }
            Block::new(&order, &ranked, exec)?
        };
    let plan = GrowthPlan {
        own_columns: (libm::round(options.tree_features * data.columns() as f64) as usize).max(1),
        extension: extension(options.imbalance_threshold, &order, draw, weights.as_deref()),
        ..GrowthPlan::new(limits, if recipe.extra_trees { CutSearch::Random } else { CutSearch::Refined })
    };

    let usual_smoothing = match recipe.tuned {
        false => Smoothing::Fixed(0.0),
        true if limits_size(options) => Smoothing::ByNoise,
        // The chosen leaves absorb the noise, so this only has to break ties.
        true => Smoothing::Fixed(1.0),
    };
    let smoothing = options.smoothing.map_or(usual_smoothing, Smoothing::Fixed);
    let keep_bags = draw != Draw::All && (recipe.out_of_bag || options.permutation_importance);
    let growth =
        Growth { data, block: &block, plan, sampler: &sampler, smoothing, seed: recipe.seed, keep_bags };
    let usual = TreeKind::of(&plan, data.columns());
    let mut kinds = chosen.to_vec();
    if recipe.tuned && kinds.is_empty() {
        let leaves_rows_out = draw != Draw::All && matches!(coverage, Coverage::Ample);
        kinds = choose_kinds(usual, options, growth, leaves_rows_out, &panel, exec)?;
    }
    let to_grow = if kinds.is_empty() { &[usual][..] } else { &kinds };
    let Grown { forest, counts, bags, usage } = growth.grow(to_grow, |tree| tree as u64, exec)?;
    drop(block);
    drop((ranked, on_demand));

    let permutation = options
        .permutation_importance
        .then(|| permutation_importance(&forest, &bags, &panel, &order, recipe.seed, exec));
    let out_of_bag = match coverage {
        _ if !recipe.out_of_bag => OutOfBag::NotWanted,
        _ if draw == Draw::All => OutOfBag::EveryRowTaken,
        Coverage::Ample => OutOfBag::Scores(out_of_bag(&forest, &bags, &panel, &order, exec)?),
        Coverage::Thin | Coverage::Lacks(_) => OutOfBag::TooFew,
    };
    Ok(Fitted {
        importance: usage.importance(permutation.transpose()?)?,
        extended: usage.extended,
        out_of_bag,
        forest,
        counts,
        kinds,
    })
}

/// Scores that a threshold or a calibration is fitted to must be fine-grained, and out-of-bag ones come from
/// only a third of the trees. Many rows give finer trees, and so need fewer.
fn tuned_limits(rows: usize) -> Limits {
    let trees = (5_000_000 / rows).clamp(200, 500) / 10 * 10;
    Limits { trees, criterion: Criterion::Entropy, ..Limits::FULL }
}

/// Nothing if `options` leave no choice.
fn choose_kinds(
    usual: TreeKind,
    options: &ForestOptions,
    growth: Growth,
    leaves_rows_out: bool,
    panel: &Panel,
    exec: &Exec,
) -> Result<Vec<TreeKind>> {
    let (data, order) = (growth.data, growth.block.order);
    let draws = libm::round(growth.sampler.expected_draws()?.iter().sum()) as usize;
    let variants = usual.variants(options, data.columns(), draws);
    if variants.len() == 1 || growth.plan.limits.max_depth == 0 {
        return Ok(Vec::new());
    }
    let plain = Sampler::of(data, order, Draw::Bootstrap(data.rows()), None)?;
    let sampler = if leaves_rows_out { growth.sampler } else { &plain };
    // The trees estimate the classes' shares of their draws, so a row counts as often as it is drawn.
    trial::choose(&variants, Growth { sampler, ..growth }, panel, &sampler.expected_draws()?, exec)
}

/// Whether the trees are likely to draw fewer candidates in all than there are columns, and a node can
/// rank its own in a moment.
fn ranks_on_demand(limits: &Limits, order: &ClassOrder, columns: usize) -> bool {
    /// What a full tree on wide data takes, even where two classes are mostly noise.
    const ROWS_A_SPLIT: usize = 12;
    /// A node ranks on one thread, and cannot be cancelled meanwhile.
    const MOST_CELLS_A_NODE: usize = 1_000_000;
    let (rows, candidates) = (order.rows.len(), limits.candidates(columns));
    let splits = (rows / ROWS_A_SPLIT).max(order.ends.len()).min(1 << limits.max_depth.min(30));
    rows.saturating_mul(candidates) <= MOST_CELLS_A_NODE
        && limits.trees.saturating_mul(splits).saturating_mul(candidates) < columns
}

/// Each row's relative chance of being drawn, unless all are the same.
fn draw_weights(
    labels: &Labels,
    rows: Option<&[f64]>,
    class_weights: &ClassWeights,
) -> Result<Option<Vec<f64>>> {
    let mut factors = buffer::filled(1.0, labels.classes().count())?;
    match class_weights {
        ClassWeights::None => {}
        ClassWeights::Balanced => {
            factors = buffer::collect(labels.totals(rows)?.into_iter().map(f64::recip))?
        }
        ClassWeights::Given(given) => {
            for (label, weight) in given {
                let Some(class) = labels.classes().find(label) else {
                    fail!(Option, "class-weights names '{label}', which is not a class of the data");
                };
                ensure!(
                    weight.is_finite() && *weight > 0.0,
                    Option,
                    "class-weights must be above 0, not {weight}"
                );
                factors[class] = *weight;
            }
        }
    }
    let weights = labels
        .indexes()
        .iter()
        .enumerate()
        .map(|(row, &class)| factors[class as usize] * rows.map_or(1.0, |rows| rows[row]));
    let weights = buffer::collect(weights)?;
    ensure!(
        weights.iter().all(|weight| weight.is_normal()),
        Data,
        "the row and class weights are too far from 1 to multiply"
    );
    Ok(weights.iter().any(|&weight| weight != weights[0]).then_some(weights))
}

fn choose_draw(recipe: &Recipe, order: &ClassOrder, weighted: bool, share: f64) -> Result<Draw> {
    let needs_draws = [
        (weighted, "row or class weights"),
        (share < 1.0, "partial-sampling"),
        (recipe.options.permutation_importance, "permutation-importance"),
        (recipe.tuned && recipe.out_of_bag, "a decision threshold or calibration"),
    ];
    let needs_draws = needs_draws.into_iter().find_map(|(needs, what)| needs.then_some(what));
    let default =
        if recipe.extra_trees && needs_draws.is_none() { Sampling::All } else { Sampling::Bootstrap };
    Ok(match (recipe.options.sampling.unwrap_or(default), needs_draws) {
        (Sampling::All, Some(what)) => fail!(Option, "sampling 'all' cannot serve {what}; use 'bootstrap'"),
        (Sampling::All, None) => Draw::All,
        (Sampling::Bootstrap, _) => Draw::Bootstrap(Draw::share_of(order.rows.len(), share)),
        (Sampling::Balanced, _) => {
            let rarest = order.spans().map(|(_, span)| span.len()).min().unwrap_or(1);
            Draw::PerClass { draws: Draw::share_of(rarest, share), classes: usize::MAX }
        }
    })
}

/// B is the minority's expected share of the draws, since a node's share is counted in draws too.
fn extension(
    threshold: ImbalanceThreshold,
    order: &ClassOrder,
    draw: Draw,
    weights: Option<&[f64]>,
) -> Option<Extension> {
    let (minority, span) =
        order.spans().min_by_key(|(class, span)| (span.len(), std::cmp::Reverse(*class)))?;
    let weight_of =
        |rows: &[usize]| rows.iter().map(|&row| weights.map_or(1.0, |weights| weights[row])).sum::<f64>();
    let threshold = match (threshold, draw) {
        (ImbalanceThreshold::Above(threshold), _) => threshold,
        (ImbalanceThreshold::Off, _) => return None,
        (ImbalanceThreshold::Auto, _) if order.ends.len() != 2 => return None,
        (ImbalanceThreshold::Auto, Draw::PerClass { .. }) => libm::sqrt(0.5),
        (ImbalanceThreshold::Auto, _) => libm::sqrt(weight_of(&order.rows[span]) / weight_of(&order.rows)),
    };
    Some(Extension { minority, threshold })
}
