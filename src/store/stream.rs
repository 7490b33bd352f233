//! A file's contents through a small window, so that a large gallery is never in memory twice. What passes through
//! is overwritten afterwards.

use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use crc32fast::Hasher;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

use super::Kind;
use super::envelope::{self, CHECKSUM, EnvelopeHeader, HEADER};
use crate::exec::buffer;
use crate::{Error, Result};

/// It fits the second-level cache.
const WINDOW: usize = 128 << 10;

/// Writes the file that holds `value` to `file`, which is at `path`.
pub(crate) fn write<T: Serialize>(kind: Kind, value: &T, file: &mut dyn Write, path: &Path) -> Result<()> {
    let header = EnvelopeHeader::of(kind, value)?;
    let mut window = Zeroizing::new(buffer::with_capacity(WINDOW)?);
    window.extend(header.bytes());
    let mut writer = Writer { file, window, checksum: Hasher::new(), outcome: Ok(()) };
    let encoded = postcard::serialize_with_flavor(value, &mut writer);
    writer.outcome.map_err(Error::io(path))?;
    encoded.map_err(|cause| envelope::unfit(kind, cause))?;
    writer.file.write_all(&writer.checksum.finalize().to_le_bytes()).map_err(Error::io(path))
}

struct Writer<'a> {
    file: &'a mut dyn Write,
    window: Zeroizing<Vec<u8>>,
    checksum: Hasher,
    /// postcard's own error holds no cause.
    outcome: std::io::Result<()>,
}

impl Writer<'_> {
    /// Writes the window, and then `more`.
    #[cold]
    fn flush(&mut self, more: &[u8]) -> postcard::Result<()> {
        self.outcome = [&self.window, more].into_iter().try_for_each(|bytes| {
            self.checksum.update(bytes);
            self.file.write_all(bytes)
        });
        self.window.clear();
        self.outcome.as_ref().copied().map_err(|_| postcard::Error::SerializeBufferFull)
    }
}

impl postcard::ser_flavors::Flavor for &mut Writer<'_> {
    type Output = ();

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        if self.window.len() + bytes.len() > WINDOW {
            return self.flush(bytes);
        }
        self.window.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn finalize(self) -> postcard::Result<()> {
        self.flush(&[])
    }
}

/// The payload of a file, value by value. Its checksum comes last, so a value may be damaged.
pub(crate) struct PayloadReader<'a> {
    header: EnvelopeHeader,
    file: &'a mut dyn Read,
    path: &'a Path,
    /// The size of the file, if it has one.
    size: u64,
    window: Zeroizing<Vec<u8>>,
    /// The part of the window that was read and not yet taken.
    start: usize,
    end: usize,
    /// The bytes of the file that were read.
    found: u64,
    checksum: Hasher,
}

impl PayloadReader<'_> {
    /// What `parse` makes of the file at `path`. Every error names the file.
    pub(crate) fn load<T>(
        path: &Path,
        kind: Kind,
        parse: impl FnOnce(&mut PayloadReader) -> Result<T>,
    ) -> Result<T> {
        let (mut file, start) = envelope::open(path)?;
        let size = file.metadata().map_err(Error::io(path))?.len();
        PayloadReader::read(kind, &start, (&mut file, path, size), parse).map_err(envelope::naming(path))
    }

    /// What `parse` makes of a file's `bytes`.
    pub(crate) fn decode<T>(
        bytes: &[u8],
        kind: Kind,
        parse: impl FnOnce(&mut PayloadReader) -> Result<T>,
    ) -> Result<T> {
        let (start, mut rest) = bytes.split_at(HEADER.min(bytes.len()));
        PayloadReader::read(kind, start, (&mut rest, Path::new(""), bytes.len() as u64), parse)
    }

    fn read<T>(
        kind: Kind,
        start: &[u8],
        (file, path, size): (&mut dyn Read, &Path, u64),
        parse: impl FnOnce(&mut PayloadReader) -> Result<T>,
    ) -> Result<T> {
        let (header, mut checksum) = (EnvelopeHeader::parse(start)?.expect(kind)?, Hasher::new());
        checksum.update(start);
        let window = Zeroizing::new(buffer::filled(0, header.file_length.min(WINDOW as u64) as usize)?);
        let mut stream = PayloadReader {
            header,
            file,
            path,
            size,
            window,
            start: 0,
            end: 0,
            found: HEADER as u64,
            checksum,
        };
        let outcome = parse(&mut stream);
        let is_used_up = stream.start == stream.end && stream.unread() == 0;
        // Damage explains whatever else went wrong, so it is named first.
        stream.check_the_rest()?;
        let value = outcome?;
        header.check_used_up(is_used_up).map(|()| value)
    }

    pub(crate) fn version(&self) -> u16 {
        self.header.version
    }

    /// The bytes that have been taken.
    pub(crate) fn position(&self) -> u64 {
        self.found - (self.end - self.start) as u64
    }

    /// The bytes that are really there to be taken, or 0 where that is unknown, as in a pipe.
    pub(crate) fn left(&self) -> u64 {
        self.size.min(self.header.file_length).saturating_sub(self.position())
    }

    /// Reads the next value.
    #[inline]
    pub(crate) fn take<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            let cause = match postcard::take_from_bytes(&self.window[self.start..self.end]) {
                Ok((value, rest)) => {
                    self.start = self.end - rest.len();
                    return Ok(value);
                }
                Err(cause) => cause,
            };
            if cause != postcard::Error::DeserializeUnexpectedEnd || !self.refill()? {
                return Err(self.header.damaged(cause));
            }
        }
    }

    /// The bytes of the payload that the file has yet to give.
    fn unread(&self) -> u64 {
        self.header.file_length - CHECKSUM as u64 - self.found
    }

    /// Reads more of the payload, if there is any. The window grows for a value that fills it.
    #[cold]
    fn refill(&mut self) -> Result<bool> {
        let kept = self.end - self.start;
        if kept == self.window.len() {
            let mut wider = Zeroizing::new(buffer::filled(0, kept.saturating_mul(2))?);
            wider[..kept].copy_from_slice(&self.window);
            self.window = wider;
        } else {
            self.window.copy_within(self.start..self.end, 0);
        }
        let wanted = self.unread().min((self.window.len() - kept) as u64) as usize;
        let got = fill(self.file, &mut self.window[kept..kept + wanted]).map_err(Error::io(self.path))?;
        self.checksum.update(&self.window[kept..kept + got]);
        (self.start, self.end, self.found) = (0, kept + got, self.found + got as u64);
        Ok(got > 0)
    }

    fn check_the_rest(&mut self) -> Result<()> {
        self.start = self.end;
        while self.refill()? {
            self.start = self.end;
        }
        // One byte more than the header promises shows trailing ones.
        let mut last = [0; CHECKSUM + 1];
        let got = fill(self.file, &mut last).map_err(Error::io(self.path))?;
        self.header.check(self.found + got as u64, || {
            self.checksum.clone().finalize().to_le_bytes() == last[..CHECKSUM]
        })
    }
}

/// Reads until `bytes` are full or the file ends, and returns their number.
fn fill(file: &mut dyn Read, bytes: &mut [u8]) -> std::io::Result<usize> {
    let mut filled = 0;
    while filled < bytes.len() {
        match file.read(&mut bytes[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Payload, encode};

    fn take_all(bytes: &[u8]) -> Result<Vec<String>> {
        PayloadReader::decode(bytes, Kind::Gallery, |stream| {
            (0..stream.take::<u64>()?).map(|_| stream.take()).collect()
        })
    }

    #[test]
    fn values_of_any_size_cross_the_window_both_ways() {
        let lengths = (0..2000).chain([WINDOW, 5 * WINDOW, 0, 7]);
        let texts =
            Vec::from_iter(lengths.map(|length| "abc".chars().cycle().take(length).collect::<String>()));
        let mut bytes = Vec::new();
        write(Kind::Gallery, &texts, &mut bytes, Path::new("")).unwrap();
        assert!(bytes == encode(Kind::Gallery, &texts).unwrap());
        assert!(take_all(&bytes).unwrap() == texts);
    }

    #[test]
    fn damage_is_named_as_in_a_whole_payload() {
        let bytes = encode(Kind::Gallery, &vec!["one", "two"]).unwrap();
        let cuts = (0..bytes.len()).map(|length| bytes[..length].to_vec());
        let flips = (0..8 * bytes.len()).map(|bit| {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            flipped
        });
        let others = [
            [&bytes[..], b"x"].concat(),
            encode(Kind::Gallery, &(vec!["one"], 2)).unwrap(),
            encode(Kind::Gallery, &(2_u64, "one")).unwrap(),
        ];
        for damaged in cuts.chain(flips).chain(others) {
            let whole = Payload::open(Kind::Gallery, &damaged)
                .and_then(|mut payload| payload.take::<Vec<String>>().and_then(|_| payload.finish()));
            assert_eq!(take_all(&damaged).unwrap_err().to_string(), whole.unwrap_err().to_string());
        }
    }

    #[test]
    fn a_full_disk_is_an_error_that_names_the_file() {
        for length in [10, 3 * WINDOW] {
            let refusal =
                write(Kind::Gallery, &"x".repeat(length), &mut &mut [0; 20][..], Path::new("people"));
            assert!(matches!(refusal, Err(Error::Io { path, .. }) if path == Path::new("people")));
        }
    }
}
