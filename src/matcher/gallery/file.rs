//! The files of galleries and templates.

use serde::Serialize;

use super::roster::{Enrolment, Person};
use super::stored::{Version1, Version2};
use crate::exec::buffer;
use crate::matcher::GalleryOptions;
use crate::store::{self, Kind, Payload};
use crate::{Error, Options, Result};

pub(super) fn encode_gallery(
    fingerprint: u32,
    targets: &GalleryOptions,
    people: &[Person],
) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Stored<'a>(u32, f64, f64, Option<f64>, &'a [Person]);
    let stored =
        Stored(fingerprint, targets.target_fmr, targets.target_fpir, targets.target_forgery_rate, people);
    store::encode(Kind::Gallery, &stored)
}

pub(super) fn encode_template(fingerprint: u32, enrolment: &Enrolment) -> Result<Vec<u8>> {
    store::encode(Kind::Template, &(fingerprint, enrolment))
}

/// The matcher's fingerprint, and the person.
pub(super) fn decode_template(bytes: &[u8]) -> Result<(u32, Enrolment)> {
    let mut payload = Payload::open(Kind::Template, bytes)?;
    let contents = (payload.take()?, take_enrolment(&mut payload)?);
    payload.finish().map(|()| contents)
}

/// A gallery's file, read as far as its people.
pub(super) struct GalleryFile<'a> {
    pub(super) fingerprint: u32,
    pub(super) targets: GalleryOptions,
    payload: Payload<'a>,
}

impl<'a> GalleryFile<'a> {
    pub(super) fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut payload = Payload::open(Kind::Gallery, bytes)?;
        let (fingerprint, target_fmr, target_fpir) = payload.take()?;
        let target_forgery_rate = if payload.version == 1 { None } else { payload.take()? };
        let targets =
            GalleryOptions { target_fmr, target_fpir, target_forgery_rate, ..GalleryOptions::default() };
        targets.validate().map_err(damaged)?;
        Ok(Self { fingerprint, targets, payload })
    }

    /// Hands over one person at a time, so that running out of memory is an error and not an abort.
    pub(super) fn for_each_person(mut self, mut take: impl FnMut(Person) -> Result<()>) -> Result<()> {
        /// serde aborts if memory runs out, so room for what so many bytes can become is asked for first.
        const BYTES_A_CHECK: usize = 1 << 16;
        const ROOM: usize = 64 * BYTES_A_CHECK;
        let mut next_check = self.payload.len().saturating_sub(BYTES_A_CHECK / 8);
        for _ in 0..self.payload.take::<u64>()? {
            if self.payload.len() < next_check {
                std::hint::black_box(buffer::with_capacity::<u8>(ROOM)?);
                next_check = self.payload.len().saturating_sub(BYTES_A_CHECK);
            }
            take(Person { id: self.payload.take()?, enrolment: take_enrolment(&mut self.payload)? })
                .map_err(damaged)?;
        }
        self.payload.finish()
    }
}

fn take_enrolment(payload: &mut Payload) -> Result<Enrolment> {
    match payload.version {
        1 => Ok(payload.take::<Version1>()?.migrated()?.migrated()),
        2 => Ok(payload.take::<Version2>()?.migrated()),
        _ => payload.take(),
    }
}

fn damaged(cause: Error) -> Error {
    match cause {
        Error::Option(_) | Error::Argument(_) | Error::IdInUse(_) => {
            Error::Format(format!("the gallery is damaged: {cause}"))
        }
        other => other,
    }
}
