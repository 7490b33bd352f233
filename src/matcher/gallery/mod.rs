//! Enrolled people, and decisions about probes.

mod best;
#[cfg(feature = "cli")]
pub(super) mod contents;
mod conversion;
mod duplicates;
mod file;
mod incomplete;
mod index;
mod indexes;
mod matching;
mod personal_forest;
mod roster;
mod search;
mod stored;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub use self::conversion::Conversion;
pub use self::duplicates::Duplicate;
use self::file::GalleryFile;
use self::personal_forest::PersonalForest;
use self::roster::{Enrolment, Person, Roster};
pub(crate) use self::search::Listing;
pub use self::search::{Candidate, Search};
use super::enrolment::EnrolmentRows;
use super::template::Template;
use super::{Agreement, GalleryOptions, Matcher, Sessions};
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::forest::ForestOptions;
use crate::options::RunOptions;
use crate::store::{self, Kind, Stream};
use crate::{Dataset, Matrix, Monitor, Options, Result};

/// People enrolled with one matcher. Any threads may share it, and match while another enrols.
///
/// It keeps each person's id and the mean and spread of their rows, never the rows. A few missing or
/// impossible values in a row do no harm. Rows unlike the training rows are refused for enrolment, and
/// rejected as probes. Rows have the columns that the matcher needs, or all those of its training data.
pub struct Gallery {
    matcher: Arc<Matcher>,
    options: RwLock<GalleryOptions>,
    roster: RwLock<Roster>,
    /// Keeps a slow save from overwriting a later one, which could bring a removed person back.
    saving: Mutex<()>,
}

impl Gallery {
    /// An empty gallery.
    pub fn new(matcher: Arc<Matcher>, options: &GalleryOptions) -> Result<Self> {
        options.check(matcher.checks_forgeries())?;
        Ok(Self {
            matcher,
            options: RwLock::new(options.clone()),
            roster: RwLock::default(),
            saving: Mutex::default(),
        })
    }

    /// The matcher that it was made for.
    pub fn matcher(&self) -> &Arc<Matcher> {
        &self.matcher
    }

    /// The target rates.
    pub fn options(&self) -> GalleryOptions {
        self.options.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Changes the target rates. Nobody needs enrolling again.
    pub fn set_options(&self, options: &GalleryOptions) -> Result<()> {
        options.check(self.matcher.checks_forgeries())?;
        let mut roster = self.write();
        *self.options.write().unwrap_or_else(PoisonError::into_inner) = options.clone();
        roster.cohort.forget_audits();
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
        ids.sort_unstable();
        Ok(ids)
    }

    /// The number of rows that a person is enrolled from.
    pub fn rows(&self, id: &str) -> Result<u64> {
        Ok(self.read().get(id)?.template.rows)
    }

    /// How well `rows` agree with the person `id` or, without one, with each other. Nothing changes,
    /// so ask before you enrol or add them.
    pub fn agreement(&self, id: Option<&str>, rows: &Matrix) -> Result<Agreement> {
        let rows = EnrolmentRows::new(&self.matcher, rows.into())?;
        match id {
            Some(id) => rows.agreement(Some(&self.read().get(id)?.template)),
            None => rows.agreement(None),
        }
    }

    /// Enrols a new person from one or more rows. The id has 1 to 1,024 bytes and is not in use.
    /// Rows of several people are refused, and [`agreement`](Self::agreement) names single odd ones.
    pub fn enrol<'a>(&self, id: &str, rows: impl Into<Sessions<'a>>) -> Result<()> {
        self.insert(id, Enrolment { template: self.template_of(rows)?, forest: None })
    }

    /// As [`enrol`](Self::enrol), but in the place of whoever has this id, in one step. If the rows are refused, that
    /// person stays.
    pub fn replace<'a>(&self, id: &str, rows: impl Into<Sessions<'a>>) -> Result<()> {
        let (enrolment, mut roster) =
            (Enrolment { template: self.template_of(rows)?, forest: None }, self.write());
        let Ok(slot) = roster.slot(id) else {
            let id = roster.new_id(id)?;
            return roster.insert(&self.matcher, Person { id, enrolment });
        };
        roster.replace(&self.matcher, slot, enrolment);
        Ok(())
    }

    /// Enrols a new person with many rows, and grows extra trees that verify them better than a mean does.
    ///
    /// `background` holds labelled rows of at least four other people, as like real impostors as can be.
    /// It also sets this person's threshold. The trees' cuts reveal more about the rows than a mean does,
    /// and [`remove`](Self::remove) frees them without overwriting them.
    pub fn enrol_with_forest<'a>(
        &self,
        id: &str,
        rows: impl Into<Sessions<'a>>,
        background: &Dataset,
        options: &ForestOptions,
        run: &RunOptions,
        monitor: &Monitor,
    ) -> Result<()> {
        options.validate()?;
        run.validate()?;
        ensure!(
            !options.permutation_importance,
            Option,
            "permutation-importance is not kept with a person's forest"
        );
        self.read().new_id(id)?;
        let rows = EnrolmentRows::new(&self.matcher, rows.into())?;
        let forest = Exec::run(run.threads, background.size().saturating_mul(100), monitor, |exec| {
            PersonalForest::fit(&self.matcher, &rows, background, options, run.random_seed, exec)
        })?;
        self.insert(id, Enrolment { template: rows.template(true)?, forest: Some(Box::new(forest)) })
    }

    /// Adds sessions to a person. Rows that are more likely somebody else's are refused, and so are any for a person
    /// with a forest.
    pub fn add_rows<'a>(&self, id: &str, rows: impl Into<Sessions<'a>>) -> Result<()> {
        self.update(id, rows, f64::INFINITY)
    }

    /// As [`add_rows`](Self::add_rows), but `half_life` new rows halve the weight of the old ones. The
    /// template then follows a person whose habits change.
    pub fn update<'a>(&self, id: &str, rows: impl Into<Sessions<'a>>, half_life: f64) -> Result<()> {
        let newer = EnrolmentRows::new(&self.matcher, rows.into())?;
        let mut roster = self.write();
        let slot = roster.slot(id)?;
        let updated =
            self.updated(&roster, (&roster.people()[slot].enrolment, Some(slot)), &newer, half_life)?;
        roster.replace(&self.matcher, slot, updated);
        Ok(())
    }

    /// Removes a person, and overwrites their id and template in memory.
    pub fn remove(&self, id: &str) -> Result<()> {
        self.write().remove(&self.matcher, id)
    }

    /// A template of `rows`, for a product that keeps its own database. Nobody is enrolled.
    pub fn make_template<'a>(&self, rows: impl Into<Sessions<'a>>) -> Result<Vec<u8>> {
        self.encode_template(&Enrolment { template: self.template_of(rows)?, forest: None })
    }

    /// A `template` with `rows` added, as by [`update`](Self::update). Nobody is enrolled.
    pub fn update_template<'a>(
        &self,
        template: &[u8],
        rows: impl Into<Sessions<'a>>,
        half_life: f64,
    ) -> Result<Vec<u8>> {
        let (old, newer) = (self.decode_template(template)?, EnrolmentRows::new(&self.matcher, rows.into())?);
        self.encode_template(&self.updated(&self.read(), (&old, None), &newer, half_life)?)
    }

    /// A person's template. It does not hold their id.
    pub fn export_template(&self, id: &str) -> Result<Vec<u8>> {
        self.encode_template(self.read().get(id)?)
    }

    /// Enrols a new person from a template.
    pub fn import_template(&self, id: &str, template: &[u8]) -> Result<()> {
        self.insert(id, self.decode_template(template)?)
    }

    /// The bytes of its file: the target rates and the people, without the matcher.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (fingerprint, roster) = (self.matcher.fingerprint(), self.read());
        store::encode(Kind::Gallery, &file::gallery_payload(fingerprint, &self.options(), roster.people()))
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote with the same matcher.
    pub fn from_bytes(matcher: Arc<Matcher>, bytes: &[u8]) -> Result<Self> {
        Stream::decode(bytes, Kind::Gallery, |stream| Self::from_stream(matcher, stream))
    }

    /// Writes its file. A crash leaves the old file whole. On Unix, only its owner can read a new one.
    pub fn save(&self, path: &Path) -> Result<()> {
        let _alone = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        store::replace_privately(path, |file| {
            let (fingerprint, roster) = (self.matcher.fingerprint(), self.read());
            store::write(
                Kind::Gallery,
                &file::gallery_payload(fingerprint, &self.options(), roster.people()),
                file,
                path,
            )
        })
    }

    /// Reads a file that was saved with the same matcher.
    pub fn load(matcher: Arc<Matcher>, path: &Path) -> Result<Self> {
        Stream::load(path, Kind::Gallery, |stream| Self::from_stream(matcher, stream))
    }

    fn from_stream(matcher: Arc<Matcher>, stream: &mut Stream) -> Result<Self> {
        let file = GalleryFile::open(stream)?;
        check_fingerprint(&matcher, file.fingerprint, Kind::Gallery)?;
        let roster = file.roster(&matcher, stream)?;
        Ok(Self {
            matcher,
            options: RwLock::new(file.targets),
            roster: RwLock::new(roster),
            saving: Mutex::default(),
        })
    }

    /// `slot` is the person's, if they are enrolled.
    fn updated(
        &self,
        roster: &Roster,
        (old, slot): (&Enrolment, Option<usize>),
        newer: &EnrolmentRows,
        half_life: f64,
    ) -> Result<Enrolment> {
        ensure!(
            old.forest.is_none(),
            Argument,
            "a person's forest cannot learn from more rows; remove them and enrol them again, from the old rows and the new"
        );
        ensure!(half_life > 0.0, Argument, "a half-life is a number of rows above 0, not {half_life}");
        let (targets, mut template) = (self.options(), old.template.clone());
        newer.check_owner(&template, &targets, |probe, scored| {
            roster.cohort.admits(&self.matcher, roster, (probe, slot), scored)
        })?;
        newer.update(&mut template, half_life, targets.target_fmr)?;
        Ok(Enrolment { template, forest: None })
    }

    fn template_of<'a>(&self, rows: impl Into<Sessions<'a>>) -> Result<Template> {
        EnrolmentRows::new(&self.matcher, rows.into())?.template(false)
    }

    fn insert(&self, id: &str, enrolment: Enrolment) -> Result<()> {
        let mut roster = self.write();
        let id = roster.new_id(id)?;
        roster.insert(&self.matcher, Person { id, enrolment })
    }

    fn encode_template(&self, enrolment: &Enrolment) -> Result<Vec<u8>> {
        file::encode_template(self.matcher.fingerprint(), enrolment)
    }

    fn decode_template(&self, bytes: &[u8]) -> Result<Enrolment> {
        let (fingerprint, enrolment) = file::decode_template(bytes)?;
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
