//! The class of each row.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use super::MAX_CLASSES;
use super::panel::pick;
use super::text::{canonical_text, plain_number, truth_value};
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;

/// The distinct labels, in ascending order: by value for integers, by bytes for text.
/// A class's index here is its position in every list of probabilities.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Classes {
    /// Whole numbers.
    Integers(Vec<i64>),
    /// Text.
    Text(Vec<String>),
}

impl Classes {
    /// The number of classes.
    pub fn count(&self) -> usize {
        match self {
            Self::Integers(labels) => labels.len(),
            Self::Text(labels) => labels.len(),
        }
    }

    /// A class's label, as text.
    pub fn name(&self, class: usize) -> Cow<'_, str> {
        match self {
            Self::Integers(labels) => labels[class].to_string().into(),
            Self::Text(labels) => labels[class].as_str().into(),
        }
    }

    /// The index of the class with this label, in any spelling that a file may have for it.
    pub fn find(&self, given: &str) -> Option<usize> {
        let label = canonical_text(given);
        match self {
            Self::Integers(labels) => {
                let number = label.parse().ok().or_else(|| plain_number(&label)?.parse().ok())?;
                labels.binary_search(&number).ok()
            }
            Self::Text(labels) => {
                let search = |label: &str| labels.binary_search_by(|known| known.as_str().cmp(label)).ok();
                // The labels of a stored model need not be canonical.
                let found = search(given).or_else(|| search(&label));
                // R writes TRUE where Python writes True, and an array holds 1.
                let same_truth = || {
                    let value = plain_number(&label).filter(|_| labels.len() == 2)?;
                    labels.iter().position(|known| {
                        truth_value(known.as_bytes()).is_some()
                            && plain_number(known).as_ref() == Some(&value)
                    })
                };
                found.or_else(same_truth)
            }
        }
    }

    /// Whether labels that came from a file are distinct and in order.
    pub(crate) fn is_valid(&self) -> bool {
        match self {
            Self::Integers(labels) => labels.is_sorted_by(|a, b| a < b),
            Self::Text(labels) => labels.is_sorted_by(|a, b| a < b),
        }
    }
}

/// One label a row. Also serves for groups.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    classes: Arc<Classes>,
    indexes: Arc<Vec<u32>>,
}

impl Labels {
    /// Labels that are whole numbers.
    pub fn from_integers(labels: &[i64]) -> Result<Self> {
        let (distinct, indexes) = index(labels)?;
        Ok(Self { classes: Arc::new(Classes::Integers(distinct)), indexes: Arc::new(indexes) })
    }

    /// Labels that are text. They are put in [canonical form](canonical_text).
    pub fn from_text(labels: &[impl AsRef<str>]) -> Result<Self> {
        let (spellings, mut indexes) = index(&buffer::collect(labels.iter().map(AsRef::as_ref))?)?;
        let canonical = buffer::collect(spellings.into_iter().map(canonical_text))?;
        let (distinct, merged) = index(&buffer::collect(canonical.iter().map(AsRef::as_ref))?)?;
        for class in &mut indexes {
            *class = merged[*class as usize];
        }
        let distinct = buffer::collect(distinct.into_iter().map(str::to_owned))?;
        Ok(Self { classes: Arc::new(Classes::Text(distinct)), indexes: Arc::new(indexes) })
    }

    /// The distinct labels. A subset of the rows keeps them all.
    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    /// Each row's index into [`classes`](Self::classes).
    pub fn indexes(&self) -> &[u32] {
        &self.indexes
    }

    /// The rows in each class.
    pub fn counts(&self) -> Result<Vec<usize>> {
        let mut counts = buffer::filled(0, self.classes.count())?;
        self.indexes.iter().for_each(|&class| counts[class as usize] += 1);
        Ok(counts)
    }

    /// The weight of each class's rows, each of which weighs 1 unless `weights` says otherwise.
    pub(crate) fn totals(&self, weights: Option<&[f64]>) -> Result<Vec<f64>> {
        let mut totals = buffer::filled(0.0, self.classes.count())?;
        for (row, &class) in self.indexes.iter().enumerate() {
            totals[class as usize] += weights.map_or(1.0, |weights| weights[row]);
        }
        Ok(totals)
    }

    /// The rows of each class, in ascending order.
    pub(crate) fn members(&self) -> Result<Vec<Vec<usize>>> {
        let mut members = buffer::filled(Vec::new(), self.classes.count())?;
        for (row, &class) in self.indexes.iter().enumerate() {
            buffer::push(&mut members[class as usize], row)?;
        }
        Ok(members)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Result<Self> {
        Ok(Self { classes: self.classes.clone(), indexes: pick(&self.indexes, rows)? })
    }

    /// Labels that are whole numbers, whatever their strides.
    pub fn from_ndarray<T: Copy + Into<i64>>(labels: ArrayView1<T>) -> Result<Self> {
        Self::from_integers(&buffer::collect(labels.iter().map(|&label| label.into()))?)
    }
}

fn index<T: Copy + Ord>(labels: &[T]) -> Result<(Vec<T>, Vec<u32>)> {
    let mut distinct = buffer::collect(labels.iter().copied())?;
    distinct.sort_unstable();
    distinct.dedup();
    ensure!(distinct.len() <= MAX_CLASSES, Data, "there are over {MAX_CLASSES} different labels");
    let indexes = buffer::collect(labels.iter().map(|label| distinct.partition_point(|d| d < label) as u32))?;
    distinct.shrink_to_fit();
    Ok((distinct, indexes))
}
