//! The envelope of every stored file.
