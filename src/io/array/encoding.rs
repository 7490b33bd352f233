//! How a file spells its numbers, and the way from there to the machine's own.

use super::list::List;
use crate::data::Element;
use crate::exec::buffer;
use crate::{Error, Matrix, Order, Result};

#[derive(Clone, Copy)]
pub(super) struct Encoding {
    /// The type in memory.
    pub(super) element: Element,
    /// The bytes of a cell in the file. Only half-precision floats grow when loaded.
    pub(super) size: usize,
    pub(super) big_endian: bool,
    /// For integers that do not fill their cells.
    pub(super) bits: Option<Bits>,
}

/// The part of a cell that holds an integer. The rest is padding, of zeros or of ones.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    pub(super) offset: u32,
    /// At least 1.
    pub(super) precision: u32,
    pub(super) signed: bool,
}

impl Bits {
    /// Makes the integer fill `cell`, which is in the machine's byte order.
    fn extend(self, cell: &mut [u8]) {
        let low = if cfg!(target_endian = "big") { 8 - cell.len()..8 } else { 0..cell.len() };
        let mut word = [0; 8];
        word[low.clone()].copy_from_slice(cell);
        let top = u64::from_ne_bytes(word) << (64 - self.offset - self.precision);
        let spare = 64 - self.precision;
        let value = if self.signed { (top as i64 >> spare) as u64 } else { top >> spare };
        cell.copy_from_slice(&value.to_ne_bytes()[low]);
    }
}

impl Encoding {
    /// Converts the file's cells, which lie at the start of `cells`, so that they fill it.
    pub(super) fn decode(self, cells: &mut [u8]) {
        if self.size != self.element.size() {
            let bits = if self.big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
            for cell in (0..cells.len() / 4).rev() {
                let value = half::f16::from_bits(bits([cells[2 * cell], cells[2 * cell + 1]])).to_f32();
                cells[4 * cell..][..4].copy_from_slice(&value.to_ne_bytes());
            }
        } else if self.big_endian != cfg!(target_endian = "big") {
            cells.chunks_exact_mut(self.size).for_each(<[u8]>::reverse);
        }
        if let Some(bits) = self.bits {
            for cell in cells.chunks_exact_mut(self.size) {
                bits.extend(cell);
            }
        }
    }

    fn decoded(self, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let length = bytes.len() / self.size * self.element.size();
        buffer::grow(&mut bytes, length)?;
        self.decode(&mut bytes);
        Ok(bytes)
    }

    pub(super) fn matrix(self, bytes: Vec<u8>, shape: [usize; 2], order: Order) -> Result<Matrix<'static>> {
        Matrix::reinterpret(self.decoded(bytes)?, self.element, shape[0], shape[1], order)
    }

    pub(super) fn list(self, bytes: Vec<u8>) -> Result<List> {
        let rows = bytes.len() / self.size;
        self.matrix(bytes, [rows, 1], Order::RowMajor).map(List::Numbers)
    }

    /// Room for loaded cells. The system zeroes its pages as the threads that fill them touch them.
    pub(super) fn room(self, rows: usize, columns: usize) -> Result<Vec<u8>> {
        let bytes = rows.saturating_mul(columns).saturating_mul(self.element.size());
        bytemuck::try_zeroed_vec(bytes)
            .map_err(|()| Error::Resources(format!("out of memory: cannot allocate {bytes} bytes")))
    }

    /// For each `(from, to)`, copies that cell of `source` to that cell of `target`, still undecoded.
    pub(super) fn gather(self, source: &[u8], moves: &[(u32, u32)], target: &mut [u8]) {
        fn gather<const SIZE: usize>(source: &[u8], moves: &[(u32, u32)], target: &mut [u8]) {
            let (source, target) = (source.as_chunks::<SIZE>().0, target.as_chunks_mut::<SIZE>().0);
            moves.iter().for_each(|&(from, to)| target[to as usize] = source[from as usize]);
        }
        match self.size {
            1 => gather::<1>(source, moves, target),
            2 => gather::<2>(source, moves, target),
            4 => gather::<4>(source, moves, target),
            _ => gather::<8>(source, moves, target),
        }
    }
}

/// Each wanted position with its place in the list, in ascending order of position.
pub(super) fn moves(wanted: &[u32]) -> Result<Vec<(u32, u32)>> {
    let mut moves = buffer::collect(wanted.iter().enumerate().map(|(to, &from)| (from, to as u32)))?;
    moves.sort_unstable();
    Ok(moves)
}
