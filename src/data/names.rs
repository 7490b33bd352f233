//! Finding columns by their names.

use std::collections::HashMap;
use std::hash::Hash;

use super::text::plain_name;
use crate::Result;
use crate::exec::buffer;

/// For each of the `needed` names, its place among the `given` ones.
///
/// A name without an exact match takes the one other name that differs from it only as files respell
/// names: in letter case, in a space, `.` or `_` between words, or as `400` does from `400.0`.
pub fn match_names(needed: &[String], given: &[String]) -> Result<Vec<Option<usize>>> {
    let exact = unique_places(given.iter().map(String::as_str).zip(0..));
    let mut places = buffer::collect(needed.iter().map(|name| *exact.get(name.as_str())?))?;
    if places.iter().all(Option::is_some) {
        return Ok(places);
    }
    let mut is_taken = buffer::filled(false, given.len())?;
    for &place in places.iter().flatten() {
        is_taken[place] = true;
    }
    let free = given.iter().zip(0..).filter(|&(_, place)| !is_taken[place]);
    let free = unique_places(free.map(|(name, place)| (plain_name(name), place)));
    let unmatched = needed.iter().zip(0..).filter(|&(_, column)| places[column].is_none());
    for (name, column) in unique_places(unmatched.map(|(name, column)| (plain_name(name), column))) {
        if let Some(column) = column {
            places[column] = free.get(&name).copied().flatten();
        }
    }
    Ok(places)
}

/// Each key's place, or `None` for a key that has several.
pub(crate) fn unique_places<K: Hash + Eq>(
    keys: impl Iterator<Item = (K, usize)>,
) -> HashMap<K, Option<usize>> {
    let mut places = HashMap::new();
    for (key, place) in keys {
        places.entry(key).and_modify(|shared| *shared = None).or_insert(Some(place));
    }
    places
}
