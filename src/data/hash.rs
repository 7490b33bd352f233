//! Hashes of cells and rows.

/// The same for identical rows, given their cells with the columns. Zeros may be left out.
pub(crate) fn hash_of_row(cells: impl Iterator<Item = (u32, f64)>) -> u64 {
    let terms =
        cells.map(|(column, cell)| if cell == 0.0 { 0 } else { mix(key_of(cell) ^ u64::from(column)) });
    terms.fold(0, u64::wrapping_add)
}

/// The same for both zeros, and for all missing values.
#[inline]
pub(super) fn key_of(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
}

/// A step of SplitMix64 (Steele and others, 2014). It is one to one, and the same on every machine.
#[inline]
pub(super) fn mix(state: u64) -> u64 {
    let state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}
