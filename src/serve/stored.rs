//! A tree as it is stored: nodes that say what they test, without links.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::builder::Builder;
use super::node::Stored;
use super::tree::Tree;
use crate::Result;
use crate::data::MAX_COLUMNS;
use crate::error::ensure;
use crate::exec::buffer;

/// The same tree on `kept`, which ascend and include every column that it tests.
pub(super) fn on_columns(tree: &Tree, kept: &[usize]) -> Result<Tree> {
    let mut builder = Builder::new(kept.len(), tree.len)?;
    for position in 0..tree.len {
        let mut node = tree.stored(position);
        if let Stored::Threshold { column, .. }
        | Stored::FineThreshold { column, .. }
        | Stored::Categories { column, .. } = &mut node
        {
            *column = kept.partition_point(|&other| other < *column as usize) as u32;
        }
        builder.set(position, node)?;
    }
    builder.finish()
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let nodes = buffer::collect((0..self.len).map(|position| self.stored(position)));
        (self.columns, nodes.map_err(serde::ser::Error::custom)?).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let (columns, nodes) = Deserialize::deserialize(deserializer)?;
        from_stored(columns, nodes).map_err(serde::de::Error::custom)
    }
}

fn from_stored(columns: usize, nodes: Vec<Stored>) -> Result<Tree> {
    ensure!(columns <= MAX_COLUMNS, Format, "a tree has {columns} columns");
    let mut builder = Builder::new(columns, nodes.len())?;
    for (position, node) in nodes.into_iter().enumerate() {
        builder.set(position, node)?;
    }
    builder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_tree_routes_rows_and_is_stored_as_it_was_given() {
        // A complete tree on one column, whose leaves are the whole numbers.
        const LEVELS: u32 = 16;
        let node = |place: u32| match (place + 1).ilog2() {
            LEVELS => Stored::Leaf(place + 1 - (1 << LEVELS)),
            level => {
                let at = ((2 * (place + 1 - (1 << level)) + 1) << (LEVELS - level - 1)) as f32 - 0.5;
                Stored::Threshold { column: 0, missing_left: place.is_multiple_of(3), at }
            }
        };
        let given = Vec::from_iter((0..(2 << LEVELS) - 1).map(node));
        // Beside so many columns, a link cannot span the distances.
        for columns in [1_usize, 1 << 20] {
            let tree = from_stored(columns, given.clone()).unwrap();
            assert_eq!(tree.is_plain(), columns == 1);
            for value in 0..1 << LEVELS {
                assert_eq!(tree.nodes[tree.path(0, |_| value.into()).last().unwrap()].test, value);
            }
            assert!(
                postcard::to_allocvec(&tree).unwrap() == postcard::to_allocvec(&(columns, &given)).unwrap()
            );
        }
    }
}
