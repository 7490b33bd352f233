//! Opens a path or standard input, undoes gzip, and tells the format from the first bytes.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use super::foreign;
use crate::error::ensure;
use crate::exec::Exec;
use crate::{Error, Monitor, Result};

pub(super) type ByteStream = Box<dyn Read + Send>;

/// Enough to see past the comments above a header.
const PEEKED_BYTES: u64 = 1 << 18;

pub(super) enum Input {
    /// UTF-8, without a byte-order mark.
    Text(ByteStream),
    /// The same, in Weka's or KEEL's format.
    Arff(ByteStream),
    /// The same, as a series matrix of the Gene Expression Omnibus.
    Geo(ByteStream),
    Parquet(Binary),
    /// Of Parquet files, if it can be read.
    Folder,
    Arrow(ByteStream),
    Npy(Binary),
    Npz(Binary),
    Hdf5(Binary),
}

/// The bytes of a format that is read by position.
pub(super) struct Binary {
    pub(super) stream: ByteStream,
    /// The same bytes, if they can be read by position.
    seekable: Option<File>,
}

impl Binary {
    /// A file with the bytes, given that `consumed` of them were taken from the stream and are not needed.
    ///
    /// What arrives as a stream goes to a nameless file.
    pub(super) fn into_file(mut self, consumed: usize, path: &Path, monitor: &Monitor) -> Result<File> {
        let mut file = match self.seekable {
            Some(file) => file,
            None => {
                let folder = std::env::temp_dir();
                let mut file = tempfile::tempfile().map_err(Error::io(&folder))?;
                file.seek(SeekFrom::Start(consumed as u64)).map_err(Error::io(&folder))?;
                let mut piece = vec![0; 1 << 18];
                Exec::run(1, 0, monitor, |exec| {
                    while let read @ 1.. = self.stream.read(&mut piece).map_err(Error::io(path))? {
                        file.write_all(&piece[..read]).map_err(Error::io(&folder))?;
                        exec.advance(0)?;
                    }
                    Ok(file)
                })?
            }
        };
        file.rewind().map_err(Error::io(path))?;
        Ok(file)
    }
}

/// Reads at `position`, whatever other threads do with the file.
pub(super) fn read_at(file: &File, target: &mut [u8], position: u64) -> std::io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, target, position);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, target, position);
}

pub(super) fn open(path: &Path) -> Result<Input> {
    let refused = Error::io(path);
    let (stream, mut seekable): (ByteStream, _) = if path == Path::new("-") {
        (Box::new(std::io::stdin()), None)
    } else if path.is_dir() {
        return Ok(Input::Folder);
    } else {
        let file = File::open(path).map_err(&refused)?;
        let regular = file.metadata().map_err(&refused)?.is_file();
        let twin = regular.then(|| file.try_clone()).transpose().map_err(&refused)?;
        (Box::new(file), twin)
    };
    let (mut start, mut stream) = peek(stream).map_err(&refused)?;
    if start.starts_with(b"\x1f\x8b") {
        (start, stream) = peek(Box::new(MultiGzDecoder::new(stream))).map_err(&refused)?;
        seekable = None;
    }
    let format = match start.as_slice() {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Input::Npy,
        [b'P', b'K', 3, 4, ..] => Input::Npz,
        [0x89, b'H', b'D', b'F', ..] => Input::Hdf5,
        [b'P', b'A', b'R', b'1', next, ..] if next.is_ascii_control() && !next.is_ascii_whitespace() => {
            Input::Parquet
        }
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
            return Ok(Input::Arrow(stream));
        }
        _ => return text(path, &start, stream),
    };
    Ok(format(Binary { stream, seekable }))
}

fn text(path: &Path, start: &[u8], stream: ByteStream) -> Result<Input> {
    ensure!(!start.is_empty(), Format, "the file is empty");
    if let Some(refusal) = foreign::refusal(&extension(path), start) {
        return Err(refusal);
    }
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let decoded = Box::new(decoder.utf8_passthru(true).strip_bom(true).build(stream));
    let (start, stream) = peek(decoded).map_err(Error::io(path))?;
    let format = match start.as_slice() {
        start if is_arff(start) => Input::Arff,
        start if start.starts_with(b"!Series_") => Input::Geo,
        _ => Input::Text,
    };
    Ok(format(stream))
}

/// Whether the first line that is no comment declares a relation or an attribute.
fn is_arff(start: &[u8]) -> bool {
    let mut lines = start.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"%")).unwrap_or_default();
    let word = first.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    word.eq_ignore_ascii_case(b"@relation") || word.eq_ignore_ascii_case(b"@attribute")
}

/// In lower case, and empty if there is none.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Puts the file's name before a message that lacks it.
pub(super) fn in_file(path: &Path) -> impl Fn(Error) -> Error {
    let name = if path == Path::new("-") { Path::new("standard input") } else { path }.display();
    move |error| match error {
        Error::Argument(message) => Error::Argument(format!("{name}: {message}")),
        Error::Option(message) => Error::Option(format!("{name}: {message}")),
        Error::Data(message) => Error::Data(format!("{name}: {message}")),
        Error::Format(message) => Error::Format(format!("{name}: {message}")),
        other => other,
    }
}

/// The first bytes, and a stream that still has them.
fn peek(mut stream: ByteStream) -> std::io::Result<(Vec<u8>, ByteStream)> {
    let mut start = Vec::new();
    stream.by_ref().take(PEEKED_BYTES).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}
