//! One sort for everything that is not hot. Each further instance of the standard ones would add
//! about 10 KB to the embedded library, and the stable one aborts when memory runs out.

use std::cmp::Ordering;

use super::buffer;
use crate::Result;

/// Sorts `items`, keeping the order of equals.
pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) -> Result<()> {
    let mut sources = sorted_places(items.len(), &|a, b| compare(&items[a], &items[b]))?;
    for start in 0..items.len() {
        // Each cycle of the permutation is walked once, and marked as done on the way.
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == start {
                break;
            }
            items.swap(place, source);
            place = source;
        }
    }
    Ok(())
}

#[inline(never)]
fn sorted_places(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Result<Vec<usize>> {
    let mut places = buffer::collect(0..len)?;
    places.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    Ok(places)
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_standard_stable_sort() {
        let mut ours: Vec<(u32, u32)> = (0..500).map(|place| (place * 7919 % 23, place)).collect();
        let mut standard = ours.clone();
        super::sort_by(&mut ours, |a, b| b.0.cmp(&a.0)).unwrap();
        standard.sort_by_key(|item| std::cmp::Reverse(item.0));
        assert_eq!(ours, standard);
    }
}
