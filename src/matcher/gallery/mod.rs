//! Enrolled people, and decisions about probes.
//!
//! [`Gallery`] has every public call. It checks the arguments and takes the locks, and the work is done elsewhere:
//!
//! - The `roster` holds each `person`, and keeps the `indexes` and the cohort in step with them.
//! - A `claim` is one to one: a verification, or an update.
//! - A `search` and the look for `duplicates` are one to many. Each is a query for the `top_k` people, whom an `index`
//!   finds, or `incomplete` if the probe has gaps.
//! - `file` reads and writes galleries and templates, and `stored` their earlier formats.

mod claim;
#[cfg(feature = "cli")]
pub(super) mod contents;
mod conversion;
mod duplicates;
mod file;
mod incomplete;
mod index;
mod indexes;
mod person;
mod personal_forest;
mod roster;
mod search;
mod stored;
mod top_k;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use self::claim::IdentityClaim;
pub use self::conversion::Conversion;
pub use self::duplicates::Duplicate;
use self::file::GalleryFile;
use self::person::{Enrolment, Person};
use self::personal_forest::PersonalForest;
use self::roster::Roster;
pub(crate) use self::search::Listing;
pub use self::search::{Candidate, Search};
use super::enrolment::EnrolmentRows;
use super::probe::Attempt;
use super::sizes::ProbeSize;
use super::template::Template;
use super::train::Converter;
use super::{Agreement, Decision, GalleryOptions, ImpliedFmr, Matcher, Sessions, Threshold, explanation};
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::forest::ForestOptions;
use crate::options::RunOptions;
use crate::store::{self, Kind, PayloadReader};
use crate::{Dataset, Matrix, Monitor, Options, Order, Result};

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
            self.claim(&roster, &roster.people()[slot].enrolment, Some(slot)).updated(&newer, half_life)?;
        roster.replace(&self.matcher, slot, updated);
        Ok(())
    }

    /// Removes a person, and overwrites their id and template in memory.
    pub fn remove(&self, id: &str) -> Result<()> {
        self.write().remove(&self.matcher, id)
    }

    /// Is `probe` this person? Unless it fails, it allocates nothing.
    pub fn verify(&self, id: &str, probe: &[f64]) -> Result<Decision> {
        self.verify_rows(id, &one_row(probe)?)
    }

    /// One decision from the several `rows` of one attempt, at a threshold that holds for their number.
    /// Unless it fails, it allocates nothing.
    pub fn verify_rows(&self, id: &str, rows: &Matrix) -> Result<Decision> {
        let attempt = Attempt::new(&self.matcher, rows)?;
        let roster = self.read();
        let slot = roster.slot(id)?;
        Ok(self.claim(&roster, &roster.people()[slot].enrolment, Some(slot)).decide(&attempt))
    }

    /// Is `probe` the person of this template? The gallery's people, if it has any, bound the claim as in
    /// [`verify`](Self::verify).
    pub fn verify_template(&self, template: &[u8], probe: &[f64]) -> Result<Decision> {
        self.verify_template_rows(template, &one_row(probe)?)
    }

    /// As [`verify_rows`](Self::verify_rows), against a template.
    pub fn verify_template_rows(&self, template: &[u8], rows: &Matrix) -> Result<Decision> {
        let (enrolment, attempt) =
            (file::decode_template(&self.matcher, template)?, Attempt::new(&self.matcher, rows)?);
        Ok(self.claim(&self.read(), &enrolment, None).decide(&attempt))
    }

    /// For each column of the training data, what it says about the claim that `rows` are this person: its log
    /// likelihood ratio given the other columns. The most negative speak most against the claim. A value that is
    /// impossible, or made a row unusual, gets -∞, and a column that is missing or not needed gets 0.
    ///
    /// It is for operators. Never show it to a claimant, whom it would teach what to change.
    pub fn explain(&self, id: &str, rows: &Matrix) -> Result<Vec<f64>> {
        explanation::explain(&self.matcher, &self.read().get(id)?.template, rows)
    }

    /// The false match rate that its people imply for attempts of one row. It is measured again whenever a sixteenth
    /// of them have changed.
    pub fn implied_fmr(&self) -> ImpliedFmr {
        let roster = self.read();
        roster.cohort.audit_claims(&self.matcher, &*roster, ProbeSize::ONE, self.options().target_fmr).0
    }

    /// The threshold of [`verify`](Self::verify) for a person enrolled from `rows` rows.
    pub fn verify_threshold(&self, rows: u64) -> Result<Threshold> {
        self.matcher.threshold(self.options().target_fmr, rows)
    }

    /// The threshold of [`identify`](Self::identify) for such a person, at the gallery's present size.
    pub fn identify_threshold(&self, rows: u64) -> Result<Threshold> {
        self.matcher.threshold(self.options().fmr_among(self.len()), rows)
    }

    /// Who is `probe`? Up to `count` accepted people, best first; none means nobody.
    ///
    /// Scores are exact. Every search passes over at most 1 in 10,000 of the people whom scoring everyone would list.
    /// The first search of a gallery makes its index, and so takes longer.
    pub fn identify(&self, probe: &[f64], count: usize) -> Result<Vec<Candidate>> {
        Ok(self.identify_rows(&one_row(probe)?, count)?.candidates)
    }

    /// As [`identify`](Self::identify), from the several `rows` of one attempt.
    pub fn identify_rows(&self, rows: &Matrix, count: usize) -> Result<Search> {
        self.search(rows, count, Listing::Accepted)
    }

    /// As [`identify`](Self::identify), for each of `rows` on its own, on `threads` threads (0 is one a core).
    pub fn identify_each(
        &self,
        rows: &Matrix,
        count: usize,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Vec<Search>> {
        self.matcher.check_width(rows.columns())?;
        self.search_each((rows.rows(), &|row| rows.row(row)), count, Listing::Accepted, threads, monitor)
    }

    /// The `count` people who score highest, best first, whether or not they are accepted.
    pub fn nearest(&self, probe: &[f64], count: usize) -> Result<Vec<Candidate>> {
        Ok(self.nearest_rows(&one_row(probe)?, count)?.candidates)
    }

    /// As [`nearest`](Self::nearest), from the several `rows` of one attempt.
    pub fn nearest_rows(&self, rows: &Matrix, count: usize) -> Result<Search> {
        self.search(rows, count, Listing::Nearest)
    }

    pub(crate) fn search(&self, rows: &Matrix, count: usize, listing: Listing) -> Result<Search> {
        search::check_count(count)?;
        let mut search = [Search::NOBODY];
        // An attempt is large, so it is not moved out of its result.
        match Attempt::new(&self.matcher, rows) {
            Ok(ref attempt) => search::run(
                (&self.matcher, &self.read(), &self.options()),
                std::slice::from_ref(attempt),
                count,
                listing,
                &mut search,
            )?,
            Err(refusal) => return Err(refusal),
        }
        let [search] = search;
        Ok(search)
    }

    /// A search for each of so many `attempts`, whose rows `rows_of` gives.
    pub(crate) fn search_each<'a>(
        &self,
        (attempts, rows_of): (usize, &(dyn Fn(usize) -> Result<Matrix<'a>> + Sync)),
        count: usize,
        listing: Listing,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Vec<Search>> {
        search::check_count(count)?;
        let pass = |attempts: &[Attempt], searches: &mut [Search]| {
            search::run((&self.matcher, &self.read(), &self.options()), attempts, count, listing, searches)
        };
        let mut searches = buffer::filled(Search::NOBODY, attempts)?;
        self.run_searches(attempts, threads, monitor, |exec| {
            search::in_passes(&self.matcher, rows_of, &pass, &mut searches, exec)
        })?;
        Ok(searches)
    }

    /// A value for the `false_pairs` of [`duplicates`](Self::duplicates): one gallery in ten shows a false pair.
    pub const FALSE_PAIRS: f64 = 0.1;

    /// The pairs of ids that look like one person, best first.
    ///
    /// `false_pairs` is how many pairs of different people to expect in the list, over the whole gallery. It takes a
    /// search for each person, on `threads` threads (0 is one a core), so its time grows with the square of their
    /// number. Other threads may use the gallery meanwhile.
    pub fn duplicates(&self, false_pairs: f64, threads: usize, monitor: &Monitor) -> Result<Vec<Duplicate>> {
        ensure!(
            false_pairs > 0.0 && false_pairs.is_finite(),
            Argument,
            "the false pairs to expect are a number above 0, not {false_pairs}"
        );
        ensure!(
            !self.implied_fmr().is_far_above,
            Data,
            "the gallery's own people imply an FMR far above the target, so most pairs would be false; adapt the matcher \
             and convert the gallery first"
        );
        let ids = self.ids()?;
        self.run_searches(ids.len(), threads, monitor, |exec| {
            duplicates::among(&self.matcher, &|| self.read(), &ids, false_pairs, exec)
        })
    }

    /// The same people and targets, for a retrained or adapted `matcher`. This gallery stays as it is.
    ///
    /// `data` has labelled rows with the columns of both matchers, as in their training data. They must come from the
    /// device that enrolled this gallery, but need not be of its people. It fails if, among held-out people,
    /// converted templates are worse than the old ones, or cannot keep the FMR.
    pub fn converted(
        &self,
        matcher: Arc<Matcher>,
        data: &Dataset,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<(Self, Conversion)> {
        RunOptions::check_threads(threads)?;
        let mut targets = self.options();
        targets.target_forgery_rate = targets.target_forgery_rate.filter(|_| matcher.checks_forgeries());
        let usual_rows = conversion::median_rows(&self.read())?;
        let (new, work) =
            (Self::new(matcher, &targets)?, data.rows().saturating_mul(self.matcher.axis_count().pow(2)));
        let matchers = [&*self.matcher, &*new.matcher];
        let (rates, lost_forests) = Exec::run(threads, work, monitor, |exec| {
            let converter = Converter::fit(matchers, data, (usual_rows, targets.target_fmr), exec)?;
            let lost_forests =
                conversion::move_people(&self.read(), &mut new.write(), &new.matcher, &converter, exec)?;
            Ok((converter.rates, lost_forests))
        })?;
        let notes = conversion::notes(matchers, &lost_forests, new.implied_fmr());
        Ok((new, Conversion { rates, lost_forests, notes }))
    }

    /// A template of `rows`, for a product that keeps its own database. Nobody is enrolled.
    pub fn make_template<'a>(&self, rows: impl Into<Sessions<'a>>) -> Result<Vec<u8>> {
        file::encode_template(&self.matcher, &Enrolment { template: self.template_of(rows)?, forest: None })
    }

    /// A `template` with `rows` added, as by [`update`](Self::update). Nobody is enrolled.
    pub fn update_template<'a>(
        &self,
        template: &[u8],
        rows: impl Into<Sessions<'a>>,
        half_life: f64,
    ) -> Result<Vec<u8>> {
        let (old, newer) = (
            file::decode_template(&self.matcher, template)?,
            EnrolmentRows::new(&self.matcher, rows.into())?,
        );
        file::encode_template(
            &self.matcher,
            &self.claim(&self.read(), &old, None).updated(&newer, half_life)?,
        )
    }

    /// A person's template. It does not hold their id.
    pub fn export_template(&self, id: &str) -> Result<Vec<u8>> {
        file::encode_template(&self.matcher, self.read().get(id)?)
    }

    /// Enrols a new person from a template.
    pub fn import_template(&self, id: &str, template: &[u8]) -> Result<()> {
        self.insert(id, file::decode_template(&self.matcher, template)?)
    }

    /// The bytes of its file: the target rates and the people, without the matcher.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let roster = self.read();
        store::encode(Kind::Gallery, &file::gallery_payload(&self.matcher, &self.options(), roster.people()))
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote with the same matcher.
    pub fn from_bytes(matcher: Arc<Matcher>, bytes: &[u8]) -> Result<Self> {
        PayloadReader::decode(bytes, Kind::Gallery, |stream| Self::from_stream(matcher, stream))
    }

    /// Writes its file. A crash leaves the old file whole. On Unix, only its owner can read a new one.
    pub fn save(&self, path: &Path) -> Result<()> {
        let _alone = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        store::replace_privately(path, |file| {
            let roster = self.read();
            store::write(
                Kind::Gallery,
                &file::gallery_payload(&self.matcher, &self.options(), roster.people()),
                file,
                path,
            )
        })
    }

    /// Reads a file that was saved with the same matcher.
    pub fn load(matcher: Arc<Matcher>, path: &Path) -> Result<Self> {
        PayloadReader::load(path, Kind::Gallery, |stream| Self::from_stream(matcher, stream))
    }

    fn from_stream(matcher: Arc<Matcher>, stream: &mut PayloadReader) -> Result<Self> {
        let file = GalleryFile::open(stream)?;
        let roster = file.roster(&matcher, stream)?;
        Ok(Self {
            matcher,
            options: RwLock::new(file.targets),
            roster: RwLock::new(roster),
            saving: Mutex::default(),
        })
    }

    fn claim<'a>(
        &'a self,
        roster: &'a Roster,
        enrolment: &'a Enrolment,
        slot: Option<usize>,
    ) -> IdentityClaim<'a> {
        IdentityClaim { matcher: &self.matcher, roster, targets: self.options(), enrolment, slot }
    }

    /// Runs a `job` of so many `searches`.
    fn run_searches<R>(
        &self,
        searches: usize,
        threads: usize,
        monitor: &Monitor,
        job: impl FnOnce(&Exec) -> Result<R>,
    ) -> Result<R> {
        RunOptions::check_threads(threads)?;
        Exec::run(threads, searches.saturating_mul(self.len() + 10 * self.matcher.columns()), monitor, job)
    }

    fn template_of<'a>(&self, rows: impl Into<Sessions<'a>>) -> Result<Template> {
        EnrolmentRows::new(&self.matcher, rows.into())?.template(false)
    }

    fn insert(&self, id: &str, enrolment: Enrolment) -> Result<()> {
        let mut roster = self.write();
        let id = roster.new_id(id)?;
        roster.insert(&self.matcher, Person { id, enrolment })
    }

    fn read(&self) -> RwLockReadGuard<'_, Roster> {
        self.roster.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Roster> {
        self.roster.write().unwrap_or_else(PoisonError::into_inner)
    }
}

fn one_row(probe: &[f64]) -> Result<Matrix<'_>> {
    Matrix::new(probe, 1, probe.len(), Order::RowMajor)
}
