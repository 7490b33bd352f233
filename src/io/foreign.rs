//! Formats that rfms does not read, and how to convert them.

use crate::Error;

/// Formats that would otherwise pass for a text table.
const EXTENSIONS: [&str; 6] = ["htm", "html", "json", "jsonl", "mtx", "xml"];

/// The container of Office's documents before 2007, and of encrypted ones since.
const OFFICE_97: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
const WORKBOOK: &str = "this is a workbook of Excel or another spreadsheet, which rfms does not read; save the sheet \
                        as CSV UTF-8, or in Python, pandas.read_excel(path).to_csv(\"data.csv\", index=False)";

/// The refusal of a zip file with these `members`, none of which is an array.
pub(super) fn zip_refusal(members: &[impl AsRef<str>], extension: &str) -> Error {
    let is_workbook = extension == "ods" || members.iter().any(|name| name.as_ref().starts_with("xl/"));
    if is_workbook { Error::Format(WORKBOOK.into()) } else { unknown_format() }
}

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
    } else if start.starts_with(OFFICE_97) && !["doc", "ppt", "msg"].contains(&extension) {
        WORKBOOK
    } else if is_kaldi(start) {
        "this is a Kaldi archive or its index, which rfms does not read; in Python, with one vector for each key, \
         d = dict(kaldiio.load_ark(path)), or load_scp; pandas.DataFrame(d).T.add_prefix(\"x\").to_csv(\"data.csv\"). \
         Then utt2spk can be the file of labels"
    } else if start.starts_with(b"\x6c\x1b\x01") {
        "this is a PLINK .bed file, which rfms does not read; plink --bfile NAME --recode A writes a .raw file"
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

/// Whether a key and a space are followed by binary data, by numbers in brackets, or by a place in an archive.
fn is_kaldi(start: &[u8]) -> bool {
    let line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut words = line.split(|&byte| byte == b' ').map(<[u8]>::trim_ascii).filter(|word| !word.is_empty());
    let is_key = words.next().is_some_and(|key| !key.iter().any(|byte| b"\0\t,;#".contains(byte)));
    let is_place = |word: &[u8]| {
        let text = String::from_utf8_lossy(word);
        text.rsplit_once(".ark:").is_some_and(|(_, offset)| offset.parse::<u64>().is_ok())
    };
    is_key
        && match (words.next(), words.next_back()) {
            (Some([0, b'B', ..]), _) | (Some(b"["), None | Some(b"]")) => true,
            (Some(word), None) => is_place(word),
            _ => false,
        }
}

fn unknown_format() -> Error {
    Error::Format(
        "this format is not supported; rfms reads CSV and TSV (UTF-8, or UTF-16 with a byte-order mark; \
         also gzipped), ARFF, KEEL, Parquet, Arrow, NumPy .npy and .npz, and HDF5"
            .into(),
    )
}
