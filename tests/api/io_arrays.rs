//! NumPy and HDF5 files.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rfms::data::Schema;
use rfms::io::{self, ReadOptions};
use rfms::{Dataset, Labels, Matrix, Monitor, Options, Order, Result};
use tempfile::NamedTempFile;

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn npy(descriptor: &str, order: Order, shape: (usize, usize), cells: &[u8]) -> NamedTempFile {
    let fortran = if order == Order::RowMajor { "False" } else { "True" };
    let header = format!("{{'descr': '{descriptor}', 'fortran_order': {fortran}, 'shape': {shape:?}, }}\n");
    file([b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), cells].concat())
}

fn read(path: impl AsRef<Path>) -> Result<Dataset<'static>> {
    Ok(io::read(path.as_ref(), &ReadOptions::default(), &Monitor::default())?.dataset)
}

fn cells(dataset: &Dataset) -> Vec<f64> {
    dataset.to_rows(&Monitor::default()).unwrap()
}

#[test]
fn every_numeric_type_is_read_in_either_byte_order() {
    let cases: [(&str, &[u8], [f64; 2]); 7] = [
        ("|b1", &[1, 0], [1.0, 0.0]),
        ("|i1", &[255, 2], [-1.0, 2.0]),
        (">u2", &[1, 0, 0, 2], [256.0, 2.0]),
        ("<f2", &[0, 0x3e, 0, 0xc0], [1.5, -2.0]),
        (">f2", &[0x3e, 0, 0xc0, 0], [1.5, -2.0]),
        (">f4", &[0x3f, 0xc0, 0, 0, 0xc0, 0, 0, 0], [1.5, -2.0]),
        ("<i8", &[(-5_i64).to_le_bytes(), 9_i64.to_le_bytes()].concat(), [-5.0, 9.0]),
    ];
    for (descriptor, bytes, values) in cases {
        assert_eq!(
            cells(&read(npy(descriptor, Order::RowMajor, (1, 2), bytes)).unwrap()),
            values,
            "{descriptor}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn any_selection_loads_the_right_cells(
        shape in prop::sample::select(vec![(3_usize, 70_000_usize), (70_000, 3), (300, 400)]),
        by_rows: bool,
        picks in prop::array::uniform2(prop::option::of(prop::collection::vec(0..70_000_usize, 0..90))),
    ) {
        let (rows, columns) = shape;
        let order = if by_rows { Order::RowMajor } else { Order::ColumnMajor };
        let values: Vec<u32> = (0..(rows * columns) as u32).collect();
        let stored = npy("<u4", order, shape, &values.iter().flat_map(|v| v.to_le_bytes()).collect::<Vec<_>>());
        let within = |picks: &Option<Vec<usize>>, len: usize| match picks {
            Some(picks) => picks.iter().map(|pick| pick % len).collect::<Vec<_>>(),
            None => (0..len).collect(),
        };
        let select = |data: Dataset| {
            let data = data.select_rows(&within(&picks[0], rows)).unwrap();
            cells(&data.select_columns(&within(&picks[1], columns)).unwrap())
        };
        let resident = Dataset::new(Matrix::new(&values, rows, columns, order).unwrap()).unwrap();
        prop_assert!(select(read(&stored).unwrap()) == select(resident));
    }
}

#[test]
fn a_short_or_shrinking_file_is_an_error() {
    let refusal = |stored| read(stored).err().unwrap().to_string();
    assert!(refusal(npy("<f8", Order::RowMajor, (1 << 29, 1 << 25), &[])).contains("cut short"));
    assert!(refusal(npy("<f8", Order::RowMajor, (1, 1 << 30), &[])).contains("more than the limit"));
    assert!(refusal(npy("|O", Order::RowMajor, (1, 1), &[])).contains("Python objects"));
    assert!(refusal(npy("<c8", Order::RowMajor, (1, 1), &[0; 8])).contains("'<c8'"));
    let stored = npy("|u1", Order::RowMajor, (50, 50), &[0; 2500]);
    let dataset = read(&stored).unwrap();
    stored.as_file().set_len(1000).unwrap();
    assert!(dataset.to_rows(&Monitor::default()).unwrap_err().to_string().contains("shrank"));
}

#[test]
fn labels_come_from_a_file_with_or_without_a_header() {
    let matrix = npy("|u1", Order::RowMajor, (3, 1), &[0; 3]);
    let labels = |source: NamedTempFile| {
        let options = ReadOptions { labels: source.path().display().to_string(), ..ReadOptions::default() };
        io::read(matrix.path(), &options, &Monitor::default()).map(|loaded| loaded.dataset.labels().cloned())
    };
    let text = [
        "# run 4\n# y\n5\n-1\n5\n# end\n",
        "# run 4, by hand\ny\n5\n-1\n5\n",
        "5\n-1\n5",
        "y\r\n5\r\n-1\r\n5\r\n",
        ",0\n0,5\n1,-1\n2,5\n",
        "5.000e+00\n-1.000e+00\n5.000e+00\n",
    ];
    for source in text.map(file).into_iter().chain([npy("|i1", Order::RowMajor, (3, 1), &[5, 255, 5])]) {
        assert_eq!(labels(source).unwrap(), Labels::from_integers(&[5, -1, 5]).ok());
    }
    assert_eq!(labels(file("#1\n#2\nc\n")).unwrap(), Labels::from_text(&["#1", "#2", "c"]).ok());
    let from_r = labels(file("\"\",\"x\"\n\"1\",\"a\"\n\"2\",NA\n\"3\",\"b\"\n")).unwrap_err();
    assert!(from_r.to_string().contains("no label for data row 2"));
    assert!(labels(file("5\n-1\n5\n7\n")).unwrap_err().to_string().contains("4 labels for 3 rows"));
}

#[test]
fn files_from_h5py_and_numpy_are_read() {
    for name in ["h5py_chunked.h5", "numpy_compressed.npz"] {
        let dataset = read(fixture(name)).unwrap();
        assert_eq!(cells(&dataset), (0..12).map(|cell| f64::from(cell) / 2.0).collect::<Vec<_>>());
        assert_eq!(
            cells(&dataset.select_rows(&[3, 1]).unwrap().select_columns(&[2, 1]).unwrap()),
            [5.5, 5.0, 2.5, 2.0]
        );
        assert_eq!(dataset.labels(), Labels::from_text(&["b", "a", "é", "a"]).ok().as_ref());
        assert_eq!(dataset.schema().names().unwrap(), ["11", "5", "7"]);
    }
}

#[test]
fn every_format_reads_back_what_was_written() {
    let folder = tempfile::tempdir().unwrap();
    let mut schema = Schema::numbers(3);
    schema.set_names(["400.0", "4", "1e+05"].map(String::from).into()).unwrap();
    let cases = [(0.5, Labels::from_integers(&[i64::MAX, -3])), (0.1, Labels::from_text(&["é", "b c"]))];
    for (value, labels) in cases {
        let values = [value, f64::INFINITY, -1.0, 2.0, f64::NAN, 1e6];
        let dataset = Dataset::new(Matrix::new(&values, 2, 3, Order::RowMajor).unwrap()).unwrap();
        let dataset = dataset.with_schema(schema.clone()).unwrap().with_labels(labels.unwrap()).unwrap();
        for name in ["d.npy", "d.npz", "d.h5", "d.csv", "d.tsv.gz"] {
            let path = folder.path().join(name);
            io::check_output(&path).unwrap();
            io::write(&path, &dataset, "who", &Monitor::default()).unwrap();
            let copy = read(&path).unwrap();
            assert_eq!(format!("{:?}", cells(&copy)), format!("{values:?}"), "{name}");
            assert_eq!(copy.labels(), dataset.labels(), "{name}");
            assert_eq!(copy.schema().names(), schema.names().filter(|_| name != "d.npy"), "{name}");
        }
    }
    assert!(io::check_output(Path::new("d.xlsx")).unwrap_err().to_string().contains(".csv"));
    assert!(io::check_output(&folder.path().join("absent/d.csv")).is_err());
}

#[test]
fn a_chunk_that_claims_gigabytes_is_refused() {
    const TOP_BYTE_OF_A_CHUNK_SIZE: usize = 1427;
    let mut bytes = include_bytes!("../data/h5py_chunked.h5").to_vec();
    bytes[TOP_BYTE_OF_A_CHUNK_SIZE] = 0xf0;
    assert!(read(file(bytes)).err().unwrap().to_string().contains("a chunk is larger than the file"));
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn read_with(path: &Path, key: &str, value: &str) -> Result<Dataset<'static>> {
    let mut options = ReadOptions::default();
    options.set(key, value)?;
    Ok(io::read(path, &options, &Monitor::default())?.dataset)
}

#[test]
fn hdf5_types_are_read_as_the_hdf5_library_reads_them() {
    // Features of 12 signed bits, 3 bits into each cell; labels in 8-bit fields; names as floats.
    let julia = read(fixture("h5py_bits.h5")).unwrap();
    assert_eq!(cells(&julia), [-3.0, 2047.0, 5.0, -2048.0, 0.0, -1.0]);
    assert_eq!(julia.labels(), Labels::from_integers(&[1, 0, 1]).ok().as_ref());
    assert_eq!(julia.schema().names().unwrap(), ["400.0", "402.5"]);
    // In chunks, with a row for each sample, and labels of an enumeration.
    let by_rows = read_with(&fixture("h5py_by_rows.h5"), "transpose", "true").unwrap();
    assert_eq!(cells(&by_rows.select_rows(&[2, 0]).unwrap()), [4.0, 5.0, 0.0, 1.0]);
    assert_eq!(by_rows.labels(), Labels::from_text(&["sick", "well", "sick"]).ok().as_ref());
    assert!(read(fixture("h5py_by_rows.h5")).err().unwrap().to_string().contains("`transpose`"));
}

#[test]
fn an_array_can_be_transposed_and_refuses_the_options_of_text() {
    let stored = npy("|u1", Order::RowMajor, (2, 3), &[1, 2, 3, 4, 5, 6]);
    assert_eq!(
        cells(&read_with(stored.path(), "transpose", "true").unwrap()),
        [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]
    );
    let options = [
        ("separator", "tab"),
        ("decimal", "comma"),
        ("header", "off"),
        ("not-id", "0"),
        ("categorical", "0"),
    ];
    for path in [stored.path().into(), fixture("numpy_compressed.npz"), fixture("h5py_chunked.h5")] {
        for (key, value) in options {
            let refusal = read_with(&path, key, value).err().unwrap();
            assert!(matches!(refusal, rfms::Error::Option(why) if why.contains(key)), "{key}");
        }
    }
}

#[test]
fn an_archive_marks_its_forgeries() {
    let from_numpy = read(fixture("numpy_forged.npz")).unwrap();
    assert_eq!(from_numpy.forged().unwrap(), [false, true, false]);
    let folder = tempfile::tempdir().unwrap();
    let write = |name| io::write(&folder.path().join(name), &from_numpy, "y", &Monitor::default());
    write("copy.npz").unwrap();
    assert_eq!(read(folder.path().join("copy.npz")).unwrap().forged(), from_numpy.forged());
    assert!(write("copy.csv").unwrap_err().to_string().contains("only .npz can mark"));
}
