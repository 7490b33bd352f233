//! What other programs write: Weka, Orange, GEO, PLINK, Parquet's ENUM, and formats that are refused.

use std::io::Write;

use parquet::data_type::{ByteArrayType, DoubleType};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::io_text::{assert_refused, load, show, table};

#[test]
fn nominal_values_are_those_of_the_arff_header() {
    let arff = |values: &str, rows: &str| {
        format!("@relation r\n@attribute at {{{values}}}\n@attribute y {{sick,well}}\n@data\n{rows}")
    };
    assert_eq!(table(arff("NA,'E U'", "NA,sick\n'E U',well\n?,well\n"), ""), "at|NA>sick|E U>well|NaN>well");
    assert_eq!(table(arff("x y 'z z'", "{}\ny,well\n'z z' well\n"), ""), "at|x>sick|y>well|z z>well");
    assert_refused(load(arff("x,y", "x,sick\ny,we"), "", None), "line 6: 'we' is not among the values");
    assert_refused(load(arff("x,y", "").replace("y}", "y"), "", None), "line 2: a brace opens");
}

#[test]
fn orange_is_read_as_orange_reads_it() {
    let rows = "a,1.5,1,x\nb,~,?,x\na,2,3,x\n";
    let headers = [
        "kind,size,grade,remark\nd,c,d,d\nclass,unit=sq\\ m,,meta class\n",
        "cD#kind,C#size,D#grade,mS#remark\n",
        "c#kind,size,D#grade,i#remark\n",
    ];
    for header in headers {
        for separator in [",", "\t"] {
            let read = |rows: &str| load(format!("{header}{rows}").replace(',', separator), "", None);
            let loaded = read(rows).unwrap();
            assert_eq!(show(&loaded), "size,grade|1.5,1>a|NaN,NaN>b|2,3>a", "{header}");
            assert_eq!(loaded.dataset.schema().categorical().count(), 1);
            assert_refused(read(&rows.replace('b', "?")), "'kind' has no label for data row 2");
        }
    }
    assert_eq!(table("C#/.NET,y\n1,a\n2,b\n", ""), "C#/.NET|1>a|2>b");
}

const SERIES: &str = "!Series_title\t\"A \"small\" study\"\n\n!Sample_title\t\"one\"\t\"two\"\t\"three\"\n\
    !Sample_characteristics_ch1\t\"state: sick\"\t\"sex: F\"\t\"state: sick\"\n\
    !Sample_characteristics_ch1\t\"sex: M\"\t\"state: well\"\t\"\"\n\
    !series_matrix_table_begin\n\"ID_REF\"\t\"GSM1\"\t\"GSM2\"\t\"GSM3\"\n\
    7892501\t5.1\t6.2\tnull\n\"1007_s_at\"\t1.5\t\t3.5\n!series_matrix_table_end\n";

#[test]
fn a_geo_series_matrix_has_its_samples_in_columns() {
    let expected = "7892501,1007_s_at|5.1,1.5>sick|6.2,NaN>well|NaN,3.5>sick";
    for text in [SERIES.into(), SERIES.replace('\n', "\r\n")] {
        assert_eq!(table(text, "transpose=true label=state"), expected);
    }
    assert!(
        table(SERIES, "transpose=true label=state categorical=sex").starts_with("sex,7892501,1007_s_at|M,")
    );
    assert_refused(load(SERIES, "", None), "`label` with one of title, state, sex");
    assert_refused(load(SERIES, "label=state", None), "give `transpose`");
    let read = |text: &str| load(text, "transpose=true label=state", None);
    assert_refused(read(SERIES.trim_end_matches("!series_matrix_table_end\n")), "cut short");
    assert_refused(read(&SERIES.replace("\t3.5", "")), "line 9 has 3 cells");
}

#[test]
fn a_plink_file_asks_for_its_label() {
    let raw = "FID IID PAT MAT SEX PHENOTYPE rs1_A rs2_C\nf 1 0 0 1 2 0 NA\nf 2 0 0 2 1 1 2\n";
    assert_refused(load(raw, "", None), "give `label=PHENOTYPE`");
    assert_eq!(table(raw, "label=PHENOTYPE"), "SEX,rs1_A,rs2_C|1,0,NaN>2|2,1,2>1");
    assert_refused(
        load(format!("{raw}g 1 0 0 2 -9 1 2\n"), "label=PHENOTYPE", None),
        "no label for data row 3",
    );
}

#[test]
fn a_parquet_enum_is_text() {
    let schema = parse_message_type("message t { required double x; required binary y (ENUM); }").unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    let mut rows = file.next_row_group().unwrap();
    let mut x = rows.next_column().unwrap().unwrap();
    x.typed::<DoubleType>().write_batch(&[0.5, 1.5], None, None).unwrap();
    x.close().unwrap();
    let mut y = rows.next_column().unwrap().unwrap();
    y.typed::<ByteArrayType>().write_batch(&["sick".into(), "well".into()], None, None).unwrap();
    y.close().unwrap();
    rows.close().unwrap();
    assert_eq!(table(file.into_inner().unwrap(), ""), "x|0.5>sick|1.5>well");
}

#[test]
fn workbooks_and_kaldi_archives_are_told_how_to_be_converted() {
    let mut workbook = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    workbook.start_file("xl/workbook.xml", zip::write::SimpleFileOptions::default()).unwrap();
    workbook.write_all(b"<workbook/>").unwrap();
    for bytes in [workbook.finish().unwrap().into_inner(), b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0".into()] {
        assert_refused(load(bytes, "", None), "pandas.read_excel");
    }
    let archives: [&[u8]; 4] = [
        b"id10270-x6uYqmx31kE-00001-long \0BFV \x04\x01\0\0\0\0\0\x80\x3f",
        b"utt1  [ 0.5 1.5 ]\nutt2  [ 1 2 ]\n",
        b"utt1  [\n  0.5 1.5\n  1 2 ]\n",
        b"utt1 exp/xvector.1.ark:5\nutt2 exp/xvector.1.ark:2068\n",
    ];
    for archive in archives {
        assert_refused(load(archive, "", None), "Kaldi archive");
    }
}
