//! Binary matrices: NumPy and HDF5.

mod arrays;
mod encoding;
pub(super) mod hdf5;
mod list;
pub(super) mod npy;
pub(super) mod npz;
mod packed;
