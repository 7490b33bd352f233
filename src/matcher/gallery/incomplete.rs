//! Searching with a probe that has gaps, which the index cannot serve.
//!
//! Among complete templates of one size, a score falls with one [`Distance`]. So one exact score for each size gives
//! a bound on all the others, at the cost of a few dot products each.

use super::index::Collector;
use super::person::Person;
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, prefetch, vectorized};
use crate::matcher::gaps::Distance;
use crate::matcher::probe::Probe;
use crate::matcher::{Matcher, comparison};
use crate::plda::{Reference, TEMPLATE_SIZES};

/// How many people ahead a mean is asked for.
const AHEAD: usize = 8;

/// A score is at most `highest - slope * distance`.
struct ScoreBound {
    distance: Distance,
    slope: f64,
    highest: f64,
    floor: f64,
}

/// Has `collector`, whose probe this is, visit the people who may reach its floor and its cutoff.
pub(super) fn scan(
    matcher: &Matcher,
    people: &[Person],
    probe: &Probe,
    collector: &mut dyn Collector,
) -> Result<()> {
    let (plda, likelihood) = (&matcher.embedder().plda, matcher.likelihood(probe.size));
    let mut bounds: Vec<Option<ScoreBound>> = buffer::collect((0..TEMPLATE_SIZES).map(|_| None))?;
    let mut cutoff = f64::NEG_INFINITY;
    vectorized!(Kernels::chosen(), _simd => {
        for (slot, person) in people.iter().enumerate() {
            if let Some(later) = people.get(slot + AHEAD) {
                later.enrolment.template.mean.iter().step_by(16).for_each(|value| prefetch(value));
            }
            let template = &person.enrolment.template;
            let Reference { mean, size, variance } = matcher.reference(template);
            if template.gaps == 0 && variance == 1.0 {
                let bound = match &mut bounds[size.index()] {
                    Some(bound) => bound,
                    unknown => {
                        let values = probe.as_slices().values;
                        let distance = Distance::new(probe.gaps, plda, likelihood.axes(size), values)?;
                        let slope = 0.5 * f64::from(likelihood.lines[size.index()].slope);
                        let highest = comparison::score(matcher, template, probe) + slope * distance.range(mean)[1];
                        unknown.insert(ScoreBound { distance, slope, highest, floor: collector.floor(size) })
                    }
                };
                if bound.highest - bound.slope * bound.distance.range(mean)[0] < cutoff.max(bound.floor) {
                    continue;
                }
            }
            cutoff = collector.visit(slot)?;
        }
        Ok(())
    })
}
