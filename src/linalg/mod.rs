//! Matrix products, whitening and scatter. Sums run in a fixed order and without fused
//! multiply-adds, so every instruction set and thread count gives the same bits.

mod basis;
mod gram;
mod orthogonal;
mod packed;
mod scatter;
mod strips;

pub(crate) use basis::complete_basis;
pub(crate) use gram::gram;
pub(crate) use orthogonal::{orthonormalise, whitening};
pub(crate) use packed::Packed;
pub(crate) use scatter::{Scatter, WithinClasses};
