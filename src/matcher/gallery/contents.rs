//! What a gallery or template file holds, read without its matcher.

use std::path::Path;

use super::file::{GalleryFile, decode_unchecked_template};
use super::person::Enrolment;
use crate::Result;
use crate::exec::buffer;
use crate::matcher::GalleryOptions;
use crate::store::{self, Kind, PayloadReader};

pub(crate) struct GalleryContents {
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

impl GalleryContents {
    pub(crate) fn load(path: &Path, kind: Kind) -> Result<Self> {
        let describe = |id, Enrolment { template, forest }| Enrolled {
            id,
            rows: template.rows,
            has_forest: forest.is_some(),
        };
        if kind == Kind::Template {
            let (fingerprint, enrolment) = store::load(path, kind, decode_unchecked_template)?;
            return Ok(Self { fingerprint, targets: None, people: vec![describe(None, enrolment)] });
        }
        PayloadReader::load(path, kind, |stream| {
            let (file, mut people) = (GalleryFile::open(stream)?, Vec::new());
            file.for_each_person(stream, |it| {
                buffer::push(&mut people, describe(Some(it.id), it.enrolment))
            })?;
            people.sort_unstable_by(|a, b| a.id.cmp(&b.id));
            Ok(Self { fingerprint: file.fingerprint, targets: Some(file.targets), people })
        })
    }
}
