//! The files of galleries and templates.

use serde::Serialize;

use super::person::{Enrolment, Person};
use super::roster::Roster;
use super::stored::{Version1, Version2};
use crate::error::ensure;
use crate::exec::buffer;
use crate::matcher::{GalleryOptions, Matcher};
use crate::store::{self, Kind, PayloadReader};
use crate::{Error, Options, Result};

/// What a gallery's file holds.
pub(super) fn gallery_payload<'a>(
    matcher: &Matcher,
    targets: &GalleryOptions,
    people: &'a [Person],
) -> impl Serialize + use<'a> {
    (matcher.fingerprint(), targets.target_fmr, targets.target_fpir, targets.target_forgery_rate, people)
}

pub(super) fn encode_template(matcher: &Matcher, enrolment: &Enrolment) -> Result<Vec<u8>> {
    store::encode(Kind::Template, &(matcher.fingerprint(), enrolment))
}

pub(super) fn decode_template(matcher: &Matcher, bytes: &[u8]) -> Result<Enrolment> {
    let (fingerprint, enrolment) = decode_unchecked_template(bytes)?;
    check_fingerprint(matcher, fingerprint, Kind::Template)?;
    enrolment.validate(matcher)?;
    Ok(enrolment)
}

/// The fingerprint of its matcher, and the person.
pub(super) fn decode_unchecked_template(bytes: &[u8]) -> Result<(u32, Enrolment)> {
    PayloadReader::decode(bytes, Kind::Template, |stream| Ok((stream.take()?, take_enrolment(stream)?)))
}

/// A gallery's file, read as far as its people.
pub(super) struct GalleryFile {
    pub(super) fingerprint: u32,
    pub(super) targets: GalleryOptions,
    /// A damaged file may claim any number.
    people: u64,
}

impl GalleryFile {
    pub(super) fn open(stream: &mut PayloadReader) -> Result<Self> {
        let (fingerprint, target_fmr, target_fpir) = stream.take()?;
        let target_forgery_rate = if stream.version() == 1 { None } else { stream.take()? };
        let targets =
            GalleryOptions { target_fmr, target_fpir, target_forgery_rate, ..GalleryOptions::default() };
        targets.validate().map_err(damaged)?;
        Ok(Self { fingerprint, targets, people: stream.take()? })
    }

    pub(super) fn roster(&self, matcher: &Matcher, stream: &mut PayloadReader) -> Result<Roster> {
        check_fingerprint(matcher, self.fingerprint, Kind::Gallery)?;
        let most = self.people.min(stream.left() / (size_of::<f32>() * matcher.axis_count()) as u64);
        // The spare room keeps the next enrolment from copying everyone.
        let mut people = buffer::with_capacity((most + most / 16).try_into().unwrap_or(usize::MAX))?;
        buffer::prefer_huge_pages(&mut people);
        self.for_each_person(stream, |person| {
            person.enrolment.validate(matcher)?;
            buffer::push(&mut people, person)
        })?;
        Roster::of(matcher, people).map_err(damaged)
    }

    /// Hands over one person at a time, so that running out of memory is an error and not an abort.
    pub(super) fn for_each_person(
        &self,
        stream: &mut PayloadReader,
        mut take: impl FnMut(Person) -> Result<()>,
    ) -> Result<()> {
        /// serde aborts if memory runs out, so room for what so many bytes can become is asked for first.
        const BYTES_A_CHECK: u64 = 1 << 16;
        const ROOM: usize = 64 * BYTES_A_CHECK as usize;
        let mut next_check = BYTES_A_CHECK / 8;
        for _ in 0..self.people {
            if stream.position() > next_check {
                std::hint::black_box(buffer::with_capacity::<u8>(ROOM)?);
                next_check = stream.position() + BYTES_A_CHECK;
            }
            take(Person { id: stream.take()?, enrolment: take_enrolment(stream)? }).map_err(damaged)?;
        }
        Ok(())
    }
}

fn take_enrolment(stream: &mut PayloadReader) -> Result<Enrolment> {
    match stream.version() {
        1 => Ok(stream.take::<Version1>()?.migrated()?.migrated()),
        2 => Ok(stream.take::<Version2>()?.migrated()),
        _ => stream.take(),
    }
}

fn check_fingerprint(matcher: &Matcher, found: u32, kind: Kind) -> Result<()> {
    let (own, name) = (matcher.fingerprint(), kind.name());
    ensure!(found == own, Format, "the {name} was made for another matcher: {found:08x}, not {own:08x}");
    Ok(())
}

fn damaged(cause: Error) -> Error {
    match cause {
        Error::Option(_) | Error::Argument(_) | Error::IdInUse(_) => {
            Error::Format(format!("the gallery is damaged: {cause}"))
        }
        other => other,
    }
}
