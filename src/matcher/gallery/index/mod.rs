//! Short codes of every template, which spare a search from scoring nearly everyone.
//!
//! For one size of attempt, a score is a dot product of the probe with the person's weights, plus a term for the
//! person and one for the size of their template. After a `rotation`, the weights are kept as `signs` and as `bytes`,
//! in a `bucket` for each size of template. Each code bounds the score from above. A `scan` reads everyone's signs,
//! then the bytes of those who pass, and leaves a few people to be scored exactly.
//!
//! *Weights* here are the coefficients of that dot product, and not what a template's rows are worth.

mod bucket;
mod bytes;
mod rotation;
mod scan;
mod signs;

use self::bucket::Bucket;
use self::bytes::ROUNDING;
use self::rotation::Rotation;
pub(super) use self::scan::{Collector, scan};
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, vectorized};
use crate::plda::{Likelihood, MAX_AXES, Reference, TEMPLATE_SIZES, TemplateSize};

/// Where the person in a slot is.
#[derive(Clone, Copy)]
struct Place {
    /// `None` for the uncoded.
    bucket: Option<TemplateSize>,
    at: u32,
}

/// It has a slot for each person, and serves the likelihood that it was made with. A person who is given as `None`
/// has a score of another form, and every scan visits them.
pub(super) struct Index {
    rotation: Rotation,
    /// A bound's error grows with the lengths of both vectors. Their product is least when each axis varies as much
    /// in the weights as in the probes, so the weights are divided by what the probes are multiplied by.
    probe_scales: Vec<f32>,
    weight_scales: Vec<f32>,
    buckets: [Bucket; TEMPLATE_SIZES],
    /// The slots of the people who have no codes.
    uncoded: Vec<u32>,
    places: Vec<Place>,
}

impl Index {
    pub(super) fn new<'a>(
        likelihood: &Likelihood,
        mut people: impl ExactSizeIterator<Item = Option<Reference<'a>>> + Clone,
    ) -> Result<Self> {
        let mut counts = [0; TEMPLATE_SIZES];
        people.clone().flatten().for_each(|person| counts[person.size.index()] += 1);
        // The scales must not depend on who is enrolled, or a search would depend on when the index was made.
        let axes = likelihood.axes(TemplateSize::at(TEMPLATE_SIZES / 2));
        let scales = axes.map(|axis| (axis.mated_precision * axis.mean_weight).sqrt().max(1e-6) as f32);
        let (probe_scales, rotation) = (buffer::collect(scales)?, Rotation::new(likelihood.axis_count()));
        let mut index = Self {
            weight_scales: buffer::collect(probe_scales.iter().map(|scale| scale.recip()))?,
            probe_scales,
            buckets: std::array::from_fn(|_| Bucket::new(rotation.axes())),
            rotation,
            uncoded: Vec::new(),
            places: buffer::with_capacity(people.len())?,
        };
        index.buckets.iter_mut().zip(counts).try_for_each(|(bucket, count)| bucket.reserve(count))?;
        people.try_for_each(|person| index.push(likelihood, person))?;
        Ok(index)
    }

    /// Adds a slot. After an error here or in [`set`](Self::set), the index is of no more use.
    pub(super) fn push(&mut self, likelihood: &Likelihood, person: Option<Reference>) -> Result<()> {
        ensure!(
            self.places.len() < u32::MAX as usize,
            Resources,
            "a search takes at most {} people",
            u32::MAX
        );
        let place = self.insert(self.places.len() as u32, likelihood, person)?;
        buffer::push(&mut self.places, place)
    }

    pub(super) fn set(
        &mut self,
        slot: usize,
        likelihood: &Likelihood,
        person: Option<Reference>,
    ) -> Result<()> {
        self.erase(slot);
        self.places[slot] = self.insert(slot as u32, likelihood, person)?;
        Ok(())
    }

    /// Erases a slot, and gives its number to the last one.
    pub(super) fn swap_remove(&mut self, slot: usize) {
        self.erase(slot);
        self.places.swap_remove(slot);
        match self.places.get(slot) {
            Some(&Place { bucket: Some(size), at }) => {
                self.buckets[size.index()].set_slot(at as usize, slot as u32)
            }
            Some(&Place { bucket: None, at }) => self.uncoded[at as usize] = slot as u32,
            None => {}
        }
    }

    fn insert(&mut self, slot: u32, likelihood: &Likelihood, person: Option<Reference>) -> Result<Place> {
        let Some(person) = person else {
            buffer::push(&mut self.uncoded, slot)?;
            return Ok(Place { bucket: None, at: self.uncoded.len() as u32 - 1 });
        };
        let weights = &mut [0.0; MAX_AXES][..likelihood.axis_count()];
        let terms = likelihood.linear_form(person, weights);
        let at = vectorized!(Kernels::chosen(), simd => {
            let weights = self.rotation.apply(simd, weights, &self.weight_scales);
            self.buckets[person.size.index()].push(simd, slot, &weights, raised(terms.offset), terms.precision)
        })?;
        Ok(Place { bucket: Some(person.size), at: at as u32 })
    }

    fn erase(&mut self, slot: usize) {
        let Place { bucket, at } = self.places[slot];
        let moved = match bucket {
            Some(size) => self.buckets[size.index()].swap_remove(at as usize),
            None => {
                self.uncoded.swap_remove(at as usize);
                self.uncoded.get(at as usize).map(|&slot| slot as usize)
            }
        };
        if let Some(moved) = moved {
            self.places[moved].at = at;
        }
    }
}

/// A term plus a bound on its rounding error.
#[inline(always)]
fn raised(term: f32) -> f32 {
    term + ROUNDING * (term.abs() + 1.0)
}
