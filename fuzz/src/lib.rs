//! What the fuzz targets share. An error is a fine answer to any input; a panic or a hang is not.

use rfms::Monitor;
use rfms::io::{self, ReadOptions};
use rfms::store::{FORMAT_VERSION, Kind};

/// A file with a true header and checksum, so that `payload` reaches the checks behind them.
pub fn envelope(kind: Kind, payload: &[u8]) -> Vec<u8> {
    let (kind, length) = ((kind as u16).to_le_bytes(), (payload.len() as u64).to_le_bytes());
    let mut bytes = [b"RFMS".as_slice(), &kind, &FORMAT_VERSION.to_le_bytes(), &length, payload].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Reads `bytes` as a data file, and then its cells, which may have stayed on the disk.
pub fn read(bytes: &[u8], suffix: &str) -> rfms::Result<()> {
    /// A small compressed file can rightly hold more cells than a fuzzer has memory for.
    const MOST_CELLS: usize = 1 << 20;
    let file = tempfile::NamedTempFile::with_suffix(suffix).unwrap();
    std::fs::write(&file, bytes).unwrap();
    let (options, monitor) = (ReadOptions { threads: 1, ..ReadOptions::default() }, Monitor::default());
    let loaded = io::read(file.path(), &options, &monitor)?;
    assert!(!loaded.summary().is_empty());
    let cells = loaded.dataset.rows().saturating_mul(loaded.dataset.columns());
    if cells <= MOST_CELLS {
        assert_eq!(loaded.dataset.to_rows(&monitor)?.len(), cells);
    }
    Ok(())
}
