//! The envelope of every stored file, and a way to replace a file that never loses the old one.
//!
//! | Bytes | Field, little-endian |
//! |---|---|
//! | 4 | `RFMS` |
//! | 2 | kind: 1 model, 2 gallery, 3 template |
//! | 2 | format version |
//! | 8 | length of the payload |
//! | any | payload, in postcard's encoding |
//! | 4 | CRC-32 of all that precedes it |

mod access;
mod draft;
mod envelope;
pub(crate) mod floats;
mod lock;
mod replace;
mod stream;
mod system;

pub use envelope::{FORMAT_VERSION, Kind};
pub(crate) use envelope::{Payload, checksum, encode, load, read};
pub use lock::Lock;
pub use replace::{check_replaceable, replace_atomically, resolved};
pub(crate) use replace::{replace_privately, save_privately};
pub(crate) use stream::{PayloadReader, write};
