//! Labels and groups in files of their own, and how their rows are matched to the features'.

use rfms::Result;
use rfms::io::Loaded;

use crate::io_text::{assert_refused, load, show};

const FEATURES: &str = "sample_id,x\ns1,0.5\ns2,1.5\ns3,2.5\ns4,3.5\n";
const JOINED: &str = "x|0.5>a|1.5>a|2.5>b|3.5>b";

/// `flags` ends with the option that takes the file of `side`.
fn beside(features: &str, side: &str, flags: &str, like: Option<&Loaded>) -> Result<Loaded> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, side).unwrap();
    load(features, &format!("{flags}={}", file.path().display()), like)
}

#[test]
fn labels_are_joined_by_the_key_that_both_files_have() {
    let training = load("x,y\n1.5,a\n2.5,b\n", "", None).unwrap();
    let labels = "sample_id,y\ns3,b\ns1,a\ns4,b\ns2,a\n";
    let both = |from, to| (FEATURES.replace(from, to), labels.replace(from, to));
    let cases = [
        (both("", ""), "labels"),
        (both("", ""), "label=y ignore=sample_id labels"),
        (both("\ns", "\n"), "label=1 labels"),
        (both("sample_id", ""), "labels"),
        ((",x\n0,0.5\n1,1.5\n2,2.5\n3,3.5\n".into(), ",y\n2,b\n0,a\n3,b\n1,a\n".into()), "labels"),
        ((FEATURES.into(), labels.replace("sample_id", "accession") + "s9,c\n"), "label=y labels"),
        ((FEATURES.into(), labels.replace(',', " ")), "labels"),
        ((FEATURES.into(), labels.replace(',', "  ")), "label=y labels"),
        ((FEATURES.into(), "s3 b\ns1 a\ns4 b\ns2 a\n".into()), "labels"),
        (
            (FEATURES.into(), "\"y\"\n\"s3\" \"b\"\n\"s1\" \"a\"\n\"s4\" \"b\"\n\"s2\" \"a\"\n".into()),
            "label=y labels",
        ),
        (("gene,s1,s2,s3,s4\nx,0.5,1.5,2.5,3.5\n".into(), labels.into()), "transpose=true labels"),
        // Both frames' own indexes agree, and are no guide.
        (
            (
                ",sample_id,x\n0,7,0.5\n1,8,1.5\n2,9,2.5\n3,5,3.5\n".into(),
                ",y,Sample ID\n0,b,9\n1,a,7\n2,b,5\n3,a,8\n".into(),
            ),
            "label=y labels",
        ),
        (
            (
                "who,trial,x\np,1,0.5\nq,2,1.5\np,2,2.5\nq,1,3.5\n".into(),
                "who,trial,y\np,1,a\np,2,b\nq,1,b\nq,2,a\n".into(),
            ),
            "label=y ignore=who,trial labels",
        ),
        (("who,x\np,0.5\np,1.5\nq,2.5\nq,3.5\n".into(), "who,y\nq,b\np,a\n".into()), "ignore=who labels"),
    ];
    for ((features, labels), flags) in cases {
        for like in [None, Some(&training)] {
            let loaded =
                beside(&features, &labels, flags, like).unwrap_or_else(|error| panic!("{labels}{error}"));
            assert_eq!(show(&loaded), JOINED, "{labels}");
            assert!(loaded.notes.iter().any(|note| note.starts_with("matched the labels")), "{labels}");
        }
    }
}

#[test]
fn keys_that_do_not_match_up_are_refused() {
    let read = |labels| beside(FEATURES, labels, "label=y labels", None);
    let lacking = "no row has 's2', which is in column 'sample_id' at data row 2";
    assert_refused(read("sample_id,y\ns3,b\ns1,a\ns4,b\ns5,a\n"), lacking);
    assert_refused(read("name,y\ns3,b\ns1,a\ns4,b\nS2,a\n"), lacking);
    assert_refused(
        read("sample_id,y\ns1,b\ns1,a\ns3,b\ns4,a\n"),
        "'s1' of column 'sample_id' has both 'b' and 'a'",
    );
    let indexed = |labels| beside(",x\n7,0.5\n1,1.5\n", labels, "labels", None);
    assert_refused(indexed(",y\n0,a\n1,b\n"), "no row has '7', which is in the row names");
}

#[test]
fn labels_without_a_shared_key_keep_their_order() {
    let loaded = beside(FEATURES, "n,y\n4,a\n3,a\n2,b\n1,b\n", "label=y labels", None).unwrap();
    assert_eq!(show(&loaded), JOINED);
    assert!(loaded.notes.iter().any(|note| note.contains("in their order")));
    let visits = "user_id,x\n2,0.5\n2,1.5\n3,2.5\n2,3.5\n";
    let loaded = beside(visits, "row_id,y\n1,a\n2,a\n3,b\n4,b\n", "ignore=user_id labels", None);
    assert_eq!(show(&loaded.unwrap()), JOINED);
    for names in ["New York\nNew York\nSan Jose\nSan Jose\n", "Ann Lee\nBo Lee\nCy Day\nDi Fox\n"] {
        let first = names.lines().next().unwrap();
        assert!(
            show(&beside(FEATURES, names, "labels", None).unwrap()).starts_with(&format!("x|0.5>{first}|"))
        );
    }
}

#[test]
fn groups_are_read_as_labels_are() {
    let features = "id,x,y\ns1,0.5,a\ns2,1.5,a\ns3,2.5,b\ns4,3.5,b\n";
    let keyed = "site,id,subject\nn,s4,9\nn,s3,2\nn,s2,9\nn,s1,2\n";
    for (groups, flags) in [("2\n9\n2\n9\n", "groups"), (keyed, "group=subject groups")] {
        let loaded = beside(features, groups, flags, None).unwrap();
        assert_eq!(show(&loaded), JOINED);
        assert_eq!(loaded.dataset.groups(), rfms::Labels::from_integers(&[2, 9, 2, 9]).ok().as_ref());
    }
    assert_refused(beside(features, "2\n9\n", "groups", None), "2 groups for 4 rows");
    assert_refused(beside(features, keyed, "groups", None), "name the one with the groups with `group`");
}
