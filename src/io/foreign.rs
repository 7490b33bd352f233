//! Formats that rfms does not read, and how to convert them.

use crate::Error;

/// Formats that would otherwise pass for a text table.
const EXTENSIONS: [&str; 6] = ["htm", "html", "json", "jsonl", "mtx", "xml"];

/// The refusal of a file with this `extension` that starts with these bytes, if it holds no text table.
pub(super) fn refusal(extension: &str, start: &[u8]) -> Option<Error> {
    let is_utf16 = matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let is_binary = !is_utf16 && start.iter().take(24).any(|byte| matches!(byte, 0..=8 | 14..=26));
    let advice = if start.starts_with(b"MATLAB ") || is_binary && extension == "mat" {
        "this is a MATLAB file, which rfms does not read; in MATLAB, call writematrix([X y], \"data.csv\"), \
         or in Python, m = scipy.io.loadmat(path); numpy.savez(\"data.npz\", X=m[\"X\"], y=m[\"y\"].ravel())"
    } else if ["libsvm", "svm", "svmlight"].contains(&extension) || is_libsvm(start) {
        "this is a LIBSVM file, which rfms does not read; in Python, X, y = \
         sklearn.datasets.load_svmlight_file(path) gives a matrix that rfms's estimators take, and \
         numpy.savez(\"data.npz\", X=X.toarray(), y=y) a file for the command"
    } else {
        return (is_binary || start.starts_with(b"%PDF-") || EXTENSIONS.contains(&extension))
            .then(unknown_format);
    };
    Some(Error::Format(advice.into()))
}

/// Whether the first rows are each a label and then pairs of index and value, such as `+1 3:0.5 7:1`.
fn is_libsvm(start: &[u8]) -> bool {
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let is_index = |text: &str| text == "qid" || text.parse::<u32>().is_ok();
    let is_pair =
        |token: &str| token.split_once(':').is_some_and(|(index, value)| is_index(index) && is_number(value));
    let rows = start.split(|&byte| byte == b'\n').map(String::from_utf8_lossy);
    let mut pairs = 0;
    for row in rows.filter(|row| !row.starts_with('#')).take(3) {
        let mut tokens = row.split('#').next().unwrap_or_default().split_ascii_whitespace().take(8);
        if !tokens.next().is_none_or(is_number) || !tokens.clone().all(is_pair) {
            return false;
        }
        pairs += tokens.count();
    }
    pairs > 0
}

pub(super) fn unknown_format() -> Error {
    Error::Format(
        "this format is not supported; rfms reads CSV and TSV (UTF-8, or UTF-16 with a byte-order mark; \
         also gzipped), ARFF, KEEL, Parquet, Arrow, NumPy .npy and .npz, and HDF5"
            .into(),
    )
}
