//! NumPy and HDF5 files.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rfms::data::Schema;
use rfms::io::{self, ReadOptions};
use rfms::{Dataset, Labels, Matrix, Monitor, Order, Result};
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
    assert!(refusal(npy("<f8", Order::RowMajor, (1 << 40, 1 << 40), &[])).contains("cut short"));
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
    let text =
        ["5\n-1\n5", "y\r\n5\r\n-1\r\n5\r\n", ",0\n0,5\n1,-1\n2,5\n", "5.000e+00\n-1.000e+00\n5.000e+00\n"];
    for source in text.map(file).into_iter().chain([npy("|i1", Order::RowMajor, (3, 1), &[5, 255, 5])]) {
        assert_eq!(labels(source).unwrap(), Labels::from_integers(&[5, -1, 5]).ok());
    }
    assert!(labels(file("5\n-1\n5\n7\n")).unwrap_err().to_string().contains("4 labels for 3 rows"));
}

#[test]
fn files_from_h5py_and_numpy_are_read() {
    for name in ["h5py_chunked.h5", "numpy_compressed.npz"] {
        let dataset = read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)).unwrap();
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
    schema.set_names(["30", "4", "12"].map(String::from).into()).unwrap();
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
