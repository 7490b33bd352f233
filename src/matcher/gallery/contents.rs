//! What a gallery or template file holds, read without its matcher.

use std::path::Path;

use super::Stored;
use super::roster::{Enrolment, Person, Verifier};
use crate::Result;
use crate::exec::{buffer, sort_by};
use crate::matcher::GalleryOptions;
use crate::store::{self, Kind};

pub(crate) struct Contents {
    pub(crate) fingerprint: u32,
    /// A template has none.
    pub(crate) targets: Option<GalleryOptions>,
    pub(crate) people: Vec<Enrolled>,
}

pub(crate) struct Enrolled {
    /// A template has none.
    pub(crate) id: Option<String>,
    pub(crate) rows: u64,
    pub(crate) has_forest: bool,
}

impl Contents {
    pub(crate) fn load(path: &Path, kind: Kind) -> Result<Self> {
        let bytes = store::read(path, kind)?;
        let describe = |id, Enrolment { template, verifier }| Enrolled {
            id,
            rows: template.rows,
            has_forest: matches!(verifier, Verifier::Forest(_)),
        };
        if kind == Kind::Template {
            let (fingerprint, enrolment) = store::decode(kind, &bytes)?;
            return Ok(Self { fingerprint, targets: None, people: vec![describe(None, enrolment)] });
        }
        let Stored::<Vec<Person>> { fingerprint, target_fmr, target_fpir, people } =
            store::decode(kind, &bytes)?;
        let mut people = buffer::collect(people.into_iter().map(|it| describe(Some(it.id), it.enrolment)))?;
        sort_by(&mut people, |a, b| a.id.cmp(&b.id))?;
        Ok(Self {
            fingerprint,
            targets: Some(GalleryOptions { target_fmr, target_fpir, ..Default::default() }),
            people,
        })
    }
}
