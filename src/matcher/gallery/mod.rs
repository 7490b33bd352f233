//! Enrolled people, and decisions about probes.

#[cfg(feature = "cli")]
pub(super) mod contents;
mod forest_verifier;
mod index;
mod roster;
mod template;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use serde::{Deserialize, Serialize};

use self::forest_verifier::ForestVerifier;
use self::roster::{Enrolment, Person, Roster, Verifier};
use self::template::{Template, wipe};
use super::{GalleryOptions, Matcher, Threshold};
use crate::error::ensure;
use crate::exec::{Exec, buffer, sort_by};
use crate::forest::ForestOptions;
use crate::options::RunOptions;
use crate::store::{self, Kind};
use crate::{Dataset, Error, Matrix, Monitor, Options, Result};

/// The verdict on one comparison.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// Whether the score reaches the threshold.
    pub accepted: bool,
    /// Higher is more alike: the log likelihood ratio, plus the vote of the person's forest if they have one.
    pub score: f64,
    /// The threshold for this person.
    pub threshold: Threshold,
}

impl Decision {
    fn new(score: f64, threshold: Threshold) -> Self {
        Self { accepted: score >= threshold.score, score, threshold }
    }
}

/// A person that a search found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// Who.
    pub id: String,
    /// The verdict, at the threshold for identification.
    pub decision: Decision,
}

/// People enrolled with one matcher. Any threads may share it, and match while another enrols.
///
/// It keeps each person's id, number of rows and mean projected row, never the rows. A row with a
/// missing or infinite value is refused. Retraining the matcher means enrolling everyone again.
pub struct Gallery {
    matcher: Arc<Matcher>,
    options: GalleryOptions,
    roster: RwLock<Roster>,
    /// Keeps a slow save from overwriting a later one, which could bring a removed person back.
    saving: Mutex<()>,
}

/// A gallery's file.
#[derive(Serialize, Deserialize)]
struct Stored<People> {
    fingerprint: u32,
    target_fmr: f64,
    target_fpir: f64,
    people: People,
}

impl Gallery {
    /// An empty gallery.
    pub fn new(matcher: Arc<Matcher>, options: &GalleryOptions) -> Result<Self> {
        options.validate()?;
        Ok(Self { matcher, options: options.clone(), roster: RwLock::default(), saving: Mutex::default() })
    }

    /// The matcher that it was made for.
    pub fn matcher(&self) -> &Arc<Matcher> {
        &self.matcher
    }

    /// The target rates.
    pub fn options(&self) -> &GalleryOptions {
        &self.options
    }

    /// Changes the target rates. Nobody needs enrolling again.
    pub fn set_options(&mut self, options: &GalleryOptions) -> Result<()> {
        options.validate()?;
        self.options = options.clone();
        Ok(())
    }

    /// The number of people.
    pub fn len(&self) -> usize {
        self.read().people().len()
    }

    /// Whether nobody is enrolled.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether somebody has this id.
    pub fn contains(&self, id: &str) -> bool {
        self.read().contains(id)
    }

    /// Everyone's id, in ascending order.
    pub fn ids(&self) -> Result<Vec<String>> {
        let mut ids = buffer::collect(self.read().people().iter().map(|person| person.id.clone()))?;
        sort_by(&mut ids, Ord::cmp)?;
        Ok(ids)
    }

    /// The number of rows that a person is enrolled from.
    pub fn rows(&self, id: &str) -> Result<u64> {
        Ok(self.read().get(id)?.template.rows)
    }

    /// Enrols a new person from one or more rows. The id has 1 to 1,024 bytes and is not in use.
    pub fn enrol(&self, id: &str, rows: &Matrix) -> Result<()> {
        self.insert(id.into(), self.enrolment_from(rows)?)
    }

    /// Enrols a new person with many rows, and grows extra trees that verify them better than a mean does.
    ///
    /// `background` holds labelled rows of at least four other people, as like real impostors as can be.
    /// It also sets this person's threshold. The trees' cuts reveal more about the rows than a mean does,
    /// and [`remove`](Self::remove) frees them without overwriting them.
    pub fn enrol_with_forest(
        &self,
        id: &str,
        rows: &Matrix,
        background: &Dataset,
        options: &ForestOptions,
        run: &RunOptions,
        monitor: &Monitor,
    ) -> Result<()> {
        options.validate()?;
        run.validate()?;
        self.read().check_new(id)?;
        let template = Template::of(&self.matcher, rows)?;
        let forest = Exec::run(run.threads, background.size().saturating_mul(100), monitor, |exec| {
            ForestVerifier::fit(&self.matcher, &template, rows, background, options, run.random_seed, exec)
        })?;
        self.insert(id.into(), Enrolment { template, verifier: Verifier::Forest(Box::new(forest)) })
    }

    /// Adds rows to a person, as if they had been enrolled from all their rows at once. For a person
    /// with a forest, they serve identification only.
    pub fn add_rows(&self, id: &str, rows: &Matrix) -> Result<()> {
        let more = Template::of(&self.matcher, rows)?;
        self.write().absorb(&self.matcher, id, &more)
    }

    /// Removes a person, and overwrites their id and template in memory.
    pub fn remove(&self, id: &str) -> Result<()> {
        self.write().remove(&self.matcher, id)
    }

    /// Is `probe` this person? Unless it fails, it allocates nothing.
    pub fn verify(&self, id: &str, probe: &[f64]) -> Result<Decision> {
        let point = self.matcher.projection.complete_point(probe)?;
        Ok(self.judge(self.read().get(id)?, probe, &point))
    }

    /// Who is `probe`? Up to `count` accepted people, best first; none means nobody.
    pub fn identify(&self, probe: &[f64], count: usize) -> Result<Vec<Candidate>> {
        let mut candidates = self.nearest(probe, count)?;
        candidates.retain(|candidate| candidate.decision.accepted);
        Ok(candidates)
    }

    /// The `count` people who score highest, best first, whether or not they are accepted.
    pub fn nearest(&self, probe: &[f64], count: usize) -> Result<Vec<Candidate>> {
        ensure!(count > 0, Argument, "a search needs room for at least one candidate");
        let point = self.matcher.projection.complete_point(probe)?;
        let roster = self.read();
        let fmr = self.options.fmr_among(roster.people().len());
        buffer::collect(roster.best(&self.matcher, &point, count)?.into_iter().map(|(score, person)| {
            let decision = person.enrolment.template.decide(&self.matcher, score, fmr);
            Candidate { id: person.id.clone(), decision }
        }))
    }

    /// The threshold of [`verify`](Self::verify) for a person enrolled from `rows` rows.
    pub fn verify_threshold(&self, rows: u64) -> Result<Threshold> {
        self.matcher.threshold(self.options.target_fmr, rows)
    }

    /// The threshold of [`identify`](Self::identify) for such a person, at the gallery's present size.
    pub fn identify_threshold(&self, rows: u64) -> Result<Threshold> {
        self.matcher.threshold(self.options.fmr_among(self.len()), rows)
    }

    /// A template of `rows`, for a product that keeps its own database. Nobody is enrolled.
    pub fn make_template(&self, rows: &Matrix) -> Result<Vec<u8>> {
        self.encode_template(&self.enrolment_from(rows)?)
    }

    /// A person's template. It does not hold their id.
    pub fn export_template(&self, id: &str) -> Result<Vec<u8>> {
        self.encode_template(self.read().get(id)?)
    }

    /// Enrols a new person from a template.
    pub fn import_template(&self, id: &str, template: &[u8]) -> Result<()> {
        self.insert(id.into(), self.decode_template(template)?)
    }

    /// Is `probe` the person of this template?
    pub fn verify_template(&self, template: &[u8], probe: &[f64]) -> Result<Decision> {
        Ok(self.judge(
            &self.decode_template(template)?,
            probe,
            &self.matcher.projection.complete_point(probe)?,
        ))
    }

    /// The bytes of its file: the target rates and the people, without the matcher.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let GalleryOptions { target_fmr, target_fpir, .. } = self.options;
        let (fingerprint, roster) = (self.matcher.fingerprint(), self.read());
        store::encode(
            Kind::Gallery,
            &Stored { fingerprint, target_fmr, target_fpir, people: roster.people() },
        )
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote with the same matcher.
    pub fn from_bytes(matcher: Arc<Matcher>, bytes: &[u8]) -> Result<Self> {
        let Stored::<Vec<Person>> { fingerprint, target_fmr, target_fpir, people } =
            store::decode(Kind::Gallery, bytes)?;
        check_fingerprint(&matcher, fingerprint, Kind::Gallery)?;
        let damaged = |cause| match cause {
            Error::Option(cause) | Error::Argument(cause) => {
                Error::Format(format!("the gallery is damaged: {cause}"))
            }
            other => other,
        };
        let gallery = Self::new(matcher, &GalleryOptions { target_fmr, target_fpir, ..Default::default() })
            .map_err(damaged)?;
        for Person { id, enrolment } in people {
            enrolment.validate(&gallery.matcher)?;
            gallery.insert(id, enrolment).map_err(damaged)?;
        }
        Ok(gallery)
    }

    /// Writes its file. A crash leaves the old file whole. On Unix, only its owner can read a new one.
    pub fn save(&self, path: &Path) -> Result<()> {
        let _alone = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes = self.to_bytes()?;
        let saved = store::save_privately(path, &bytes);
        wipe(&mut bytes);
        saved
    }

    /// Reads a file that was saved with the same matcher.
    pub fn load(matcher: Arc<Matcher>, path: &Path) -> Result<Self> {
        store::load(path, Kind::Gallery, |bytes| {
            let gallery = Self::from_bytes(matcher, bytes);
            wipe(bytes);
            gallery
        })
    }

    fn enrolment_from(&self, rows: &Matrix) -> Result<Enrolment> {
        Ok(Enrolment { template: Template::of(&self.matcher, rows)?, verifier: Verifier::Template })
    }

    fn insert(&self, id: String, enrolment: Enrolment) -> Result<()> {
        self.write().insert(&self.matcher, Person { id, enrolment })
    }

    fn judge(&self, Enrolment { template, verifier }: &Enrolment, probe: &[f64], point: &[f32]) -> Decision {
        let (matcher, fmr) = (&self.matcher, self.options.target_fmr);
        match verifier {
            Verifier::Template => template.decide(matcher, template.score(matcher, point), fmr),
            Verifier::Forest(forest) => forest.decide(matcher, probe, point, fmr),
        }
    }

    fn encode_template(&self, enrolment: &Enrolment) -> Result<Vec<u8>> {
        store::encode(Kind::Template, &(self.matcher.fingerprint(), enrolment))
    }

    fn decode_template(&self, bytes: &[u8]) -> Result<Enrolment> {
        let (fingerprint, enrolment): (u32, Enrolment) = store::decode(Kind::Template, bytes)?;
        check_fingerprint(&self.matcher, fingerprint, Kind::Template)?;
        enrolment.validate(&self.matcher)?;
        Ok(enrolment)
    }

    fn read(&self) -> RwLockReadGuard<'_, Roster> {
        self.roster.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Roster> {
        self.roster.write().unwrap_or_else(PoisonError::into_inner)
    }
}

fn check_fingerprint(matcher: &Matcher, found: u32, kind: Kind) -> Result<()> {
    let (own, name) = (matcher.fingerprint(), kind.name());
    ensure!(found == own, Format, "the {name} was made for another matcher: {found:08x}, not {own:08x}");
    Ok(())
}
