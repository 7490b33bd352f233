//! Opens a path or standard input, undoes gzip, and tells the format from the first bytes.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::error::ensure;
use crate::exec::Exec;
use crate::{Error, Monitor, Result};

pub(super) type Stream = Box<dyn Read + Send>;

/// Formats that would otherwise pass for a text table.
const FOREIGN_EXTENSIONS: [&str; 9] = ["arff", "htm", "html", "json", "jsonl", "libsvm", "mtx", "svm", "xml"];
const FOREIGN_STARTS: [&[u8]; 3] = [b"MATLAB ", b"PAR1\x15", b"%PDF-"];

pub(super) enum Input {
    /// UTF-8, without a byte-order mark.
    Text(Stream),
    Npy(Binary),
    Npz(Binary),
    Hdf5(Binary),
}

/// The bytes of an array format.
pub(super) struct Binary {
    pub(super) stream: Stream,
    /// The same bytes, if they can be read by position.
    seekable: Option<File>,
}

impl Binary {
    /// A file with the bytes, given that `consumed` of them were taken from the stream and are not needed.
    ///
    /// Arrays are read by position, so one that arrives as a stream goes to a nameless file.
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

/// Whether `path` is a regular file in NumPy's or HDF5's format. A pipe is not looked into.
pub fn holds_arrays(path: &Path) -> bool {
    path.is_file() && open(path).is_ok_and(|input| !matches!(input, Input::Text(_)))
}

pub(super) fn open(path: &Path) -> Result<Input> {
    let refused = Error::io(path);
    let (stream, mut seekable): (Stream, _) = if path == Path::new("-") {
        (Box::new(std::io::stdin()), None)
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
        _ => return text(path, &start, stream),
    };
    Ok(format(Binary { stream, seekable }))
}

fn text(path: &Path, start: &[u8], stream: Stream) -> Result<Input> {
    ensure!(!start.is_empty(), Format, "the file is empty");
    let utf16 = matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let binary = !utf16 && start.iter().any(|byte| matches!(byte, 0..=8 | 14..=26));
    let foreign = FOREIGN_STARTS.iter().any(|magic| start.starts_with(magic))
        || FOREIGN_EXTENSIONS.contains(&extension(path).as_str());
    if binary || foreign {
        return Err(unknown_format());
    }
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    Ok(Input::Text(Box::new(decoder.utf8_passthru(true).strip_bom(true).build(stream))))
}

pub(super) fn unknown_format() -> Error {
    Error::Format(
        "this format is not supported; rfms reads CSV and TSV (UTF-8, or UTF-16 with a byte-order mark; \
         also gzipped), NumPy .npy and .npz, and HDF5"
            .into(),
    )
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
fn peek(mut stream: Stream) -> std::io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    stream.by_ref().take(24).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}
