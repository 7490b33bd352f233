//! Values to checked bytes and back.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::{Error, Result};

/// The version of the files that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u16 = 3;

const MAGIC: &[u8] = b"RFMS";
pub(super) const HEADER: usize = 16;
pub(super) const CHECKSUM: usize = 4;

/// What a stored file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A trained forest or matcher.
    Model = 1,
    /// Enrolled identities.
    Gallery = 2,
    /// One identity's template.
    Template = 3,
}

impl Kind {
    /// The kind in one lower-case word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Gallery => "gallery",
            Self::Template => "template",
        }
    }

    /// The kind of the file at `path`, judged by its header alone.
    pub fn of_file(path: &Path) -> Result<Self> {
        let (_, start) = open(path)?;
        Ok(EnvelopeHeader::parse(&start)?.kind)
    }
}

#[derive(Clone, Copy)]
pub(super) struct EnvelopeHeader {
    kind: Kind,
    pub(super) version: u16,
    pub(super) file_length: u64,
}

impl EnvelopeHeader {
    /// Of the file that holds `value`.
    pub(super) fn of<T: Serialize>(kind: Kind, value: &T) -> Result<Self> {
        let length = postcard::serialize_with_flavor(value, postcard::ser_flavors::Size::default());
        let file_length = (HEADER + length.map_err(|cause| unfit(kind, cause))? + CHECKSUM) as u64;
        Ok(Self { kind, version: FORMAT_VERSION, file_length })
    }

    pub(super) fn bytes(self) -> impl Iterator<Item = u8> {
        let length = self.file_length - (HEADER + CHECKSUM) as u64;
        let codes = [self.kind as u16, self.version].map(u16::to_le_bytes);
        MAGIC.iter().copied().chain(codes.into_iter().flatten()).chain(length.to_le_bytes())
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.starts_with(MAGIC), Format, "this is not an rfms file");
        let Some(&[_, _, _, _, k0, k1, v0, v1, ref length @ ..]) = bytes.first_chunk::<HEADER>() else {
            fail!(Format, "the file is cut short: it ends within its header");
        };
        let version = u16::from_le_bytes([v0, v1]);
        ensure!(
            version <= FORMAT_VERSION,
            Format,
            "the file has format version {version} and needs a newer rfms; this one reads version {FORMAT_VERSION}"
        );
        let code = u16::from_le_bytes([k0, k1]);
        let kind = [Kind::Model, Kind::Gallery, Kind::Template].into_iter().find(|&kind| kind as u16 == code);
        let Some(kind) = kind.filter(|_| version > 0) else {
            fail!(Format, "the file is damaged: its header names no known kind and version");
        };
        Ok(Self {
            kind,
            version,
            file_length: u64::from_le_bytes(*length).saturating_add((HEADER + CHECKSUM) as u64),
        })
    }

    pub(super) fn expect(self, kind: Kind) -> Result<Self> {
        ensure!(self.kind == kind, Format, "this is an rfms {}, not a {}", self.kind.name(), kind.name());
        Ok(self)
    }

    /// Checks the length that was `found`, and then whether the checksum `is_intact`.
    pub(super) fn check(self, found: u64, is_intact: impl FnOnce() -> bool) -> Result<()> {
        let (name, expected) = (self.kind.name(), self.file_length);
        ensure!(found >= expected, Format, "the {name} is cut short: it has {found} of its {expected} bytes");
        ensure!(found == expected, Format, "the {name} has trailing bytes after its {expected}");
        is_intact().then_some(()).ok_or_else(|| self.damaged("its checksum does not match"))
    }

    pub(super) fn check_used_up(self, is_used_up: bool) -> Result<()> {
        is_used_up.then_some(()).ok_or_else(|| self.damaged("its contents end early"))
    }

    pub(super) fn damaged(self, cause: impl std::fmt::Display) -> Error {
        Error::Format(format!("the {} is damaged: {cause}", self.kind.name()))
    }
}

pub(super) fn unfit(kind: Kind, cause: postcard::Error) -> Error {
    Error::Format(format!("cannot store the {}: {cause}", kind.name()))
}

/// The bytes of a file that holds `value`.
pub(crate) fn encode<T: Serialize>(kind: Kind, value: &T) -> Result<Vec<u8>> {
    let header = EnvelopeHeader::of(kind, value)?;
    let mut bytes = buffer::with_capacity(header.file_length as usize)?;
    bytes.extend(header.bytes());
    let mut bytes = postcard::to_extend(value, bytes).map_err(|cause| unfit(kind, cause))?;
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Ok(bytes)
}

/// The CRC-32 of `value` as a file would store it.
pub(crate) fn checksum<T: Serialize>(value: &T) -> Result<u32> {
    let bytes = encode(Kind::Model, value)?;
    Ok(crc32fast::hash(&bytes[HEADER..bytes.len() - CHECKSUM]))
}

/// The contents of a file whose length and checksum are right. They may still make no sense.
pub(crate) struct Payload<'a> {
    header: EnvelopeHeader,
    pub(crate) version: u16,
    unread: &'a [u8],
}

impl<'a> Payload<'a> {
    pub(crate) fn open(kind: Kind, bytes: &'a [u8]) -> Result<Self> {
        let header = EnvelopeHeader::parse(bytes)?.expect(kind)?;
        let (checked, checksum) = bytes.split_at(bytes.len() - CHECKSUM);
        header.check(bytes.len() as u64, || crc32fast::hash(checked).to_le_bytes() == checksum)?;
        Ok(Self { header, version: header.version, unread: &checked[HEADER..] })
    }

    /// Reads the next value.
    pub(crate) fn take<T: DeserializeOwned>(&mut self) -> Result<T> {
        let (value, unread) =
            postcard::take_from_bytes(self.unread).map_err(|cause| self.header.damaged(cause))?;
        self.unread = unread;
        Ok(value)
    }

    /// Checks that nothing is left.
    pub(crate) fn finish(self) -> Result<()> {
        self.header.check_used_up(self.unread.is_empty())
    }
}

/// What `parse` makes of a file's bytes. Every error names the file.
pub(crate) fn load<T>(path: &Path, kind: Kind, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    read(path, kind).and_then(|bytes| parse(&bytes)).map_err(naming(path))
}

pub(super) fn naming(path: &Path) -> impl Fn(Error) -> Error {
    let named = |cause| format!("{}: {cause}", path.display());
    move |error| match error {
        Error::Format(cause) => Error::Format(named(cause)),
        Error::Resources(cause) => Error::Resources(named(cause)),
        other => other,
    }
}

/// A file's bytes, for [`Payload::open`]. Of a foreign file only the header is read.
pub(crate) fn read(path: &Path, kind: Kind) -> Result<Vec<u8>> {
    let (file, mut bytes) = open(path)?;
    let header = EnvelopeHeader::parse(&bytes)?.expect(kind)?;
    // One byte more than the header promises, so that `Payload::open` sees trailing bytes.
    let rest = header.file_length - HEADER as u64 + 1;
    let present = file.metadata().map_err(Error::io(path))?.len().min(rest);
    buffer::reserve(&mut bytes, usize::try_from(present).unwrap_or(usize::MAX))?;
    file.take(rest).read_to_end(&mut bytes).map_err(Error::io(path))?;
    Ok(bytes)
}

pub(super) fn open(path: &Path) -> Result<(File, Vec<u8>)> {
    let file = File::open(path).map_err(Error::io(path))?;
    let mut start = Vec::new();
    (&file).take(HEADER as u64).read_to_end(&mut start).map_err(Error::io(path))?;
    Ok((file, start))
}

#[cfg(test)]
mod tests {
    use super::*;

    type TestPayload = (String, Vec<u32>);

    fn sample() -> Vec<u8> {
        encode(Kind::Model, &("ab", vec![1_u32, 300])).unwrap()
    }

    fn decode(kind: Kind, bytes: &[u8]) -> Result<TestPayload> {
        let mut payload = Payload::open(kind, bytes)?;
        let value = payload.take()?;
        payload.finish().map(|()| value)
    }

    fn refusal(kind: Kind, bytes: &[u8]) -> String {
        decode(kind, bytes).unwrap_err().to_string()
    }

    #[test]
    fn the_layout_is_the_documented_one() {
        let bytes = sample();
        assert_eq!(
            &bytes[..bytes.len() - CHECKSUM],
            b"RFMS\x01\0\x03\0\x07\0\0\0\0\0\0\0\x02ab\x02\x01\xac\x02"
        );
        assert_eq!(decode(Kind::Model, &bytes).unwrap(), ("ab".into(), vec![1, 300]));
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let bytes = sample();
        for length in MAGIC.len()..bytes.len() {
            assert!(refusal(Kind::Model, &bytes[..length]).contains("cut short"));
        }
        for bit in 0..bytes.len() * 8 {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(matches!(decode(Kind::Model, &flipped), Err(Error::Format(_))));
        }
    }

    #[test]
    fn a_refusal_names_its_cause() {
        assert_eq!(refusal(Kind::Model, b"a,b,c"), "this is not an rfms file");
        assert_eq!(refusal(Kind::Gallery, &sample()), "this is an rfms model, not a gallery");
        let mut newer = sample();
        newer[6] = 4;
        assert!(refusal(Kind::Model, &newer).contains("needs a newer rfms"));
    }

    #[test]
    fn reading_stops_just_past_the_promised_length() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, [sample(), vec![0; 1000]].concat()).unwrap();
        let bytes = read(file.path(), Kind::Model).unwrap();
        assert_eq!(bytes.len(), sample().len() + 1);
        assert!(refusal(Kind::Model, &bytes).contains("trailing bytes"));
        assert_eq!(Kind::of_file(file.path()).unwrap(), Kind::Model);
    }
}
