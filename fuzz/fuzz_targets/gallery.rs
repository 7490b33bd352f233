//! The loaders of galleries and templates, and decisions from whatever they accept.
#![no_main]

use std::sync::{Arc, LazyLock};

use rfms::matcher::{Gallery, GalleryOptions, Matcher};
use rfms::store::Kind;
use rfms::{Matrix, Model, Order};
use rfms_fuzz::envelope;

/// The matcher that the seeds were enrolled with.
static MATCHER: LazyLock<Arc<Matcher>> = LazyLock::new(|| {
    let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/matcher.rfms"));
    model.expect("seed.py writes this model").matcher().unwrap().clone()
});

fn from_template(payload: &[u8]) -> rfms::Result<Gallery> {
    let gallery = Gallery::new(MATCHER.clone(), &GalleryOptions::default())?;
    gallery.import_template("someone", &envelope(Kind::Template, payload))?;
    Ok(gallery)
}

fn exercise(gallery: Gallery) -> rfms::Result<()> {
    let probe: Vec<f64> = (0..MATCHER.columns()).map(|column| 0.1 * (column % 7) as f64).collect();
    assert_eq!(gallery.nearest(&probe, 3)?.len(), gallery.len().min(3));
    for id in gallery.ids()? {
        let decision = gallery.verify(&id, &probe)?;
        assert_eq!(gallery.verify_template(&gallery.export_template(&id)?, &probe)?.score, decision.score);
        // A person with a forest takes no more rows.
        let added = gallery.add_rows(&id, &Matrix::new(&probe, 1, probe.len(), Order::RowMajor)?);
        assert!(matches!(added, Ok(()) | Err(rfms::Error::Argument(_) | rfms::Error::Data(_))));
        gallery.remove(&id)?;
    }
    assert!(gallery.is_empty());
    Ok(())
}

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    let whole = Gallery::from_bytes(MATCHER.clone(), &envelope(Kind::Gallery, payload));
    for gallery in [whole, from_template(payload)].into_iter().flatten() {
        exercise(gallery).expect("a gallery that loaded must work");
    }
});
