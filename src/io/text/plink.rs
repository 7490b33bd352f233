//! The `.raw` files of PLINK's `--recode A`: six columns about a person, and then one for each variant.

use super::gaps::Gaps;
use crate::Result;
use crate::error::ensure;
use crate::io::options::ReadOptions;
use crate::io::roles::Role;

const COLUMNS: [&str; 6] = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"];

/// The roles of the first columns, and the gaps, if these are the `names` of such a file.
pub(super) fn declarations(
    names: &[String],
    options: &ReadOptions,
    labels_are_optional: bool,
) -> Result<Option<(Vec<Role>, Gaps)>> {
    if names.len() <= COLUMNS.len() || names[..COLUMNS.len()] != COLUMNS {
        return Ok(None);
    }
    ensure!(
        labels_are_optional || !options.label.is_empty() || !options.labels.is_empty(),
        Data,
        "this is a PLINK .raw file, whose last column is a variant; give `label=PHENOTYPE`, or `labels`"
    );
    // Beside other labels, the phenotype would give them away.
    let mut roles = vec![Role::LeftOut; COLUMNS.len()];
    roles[4] = Role::Feature;
    Ok(Some((roles, Gaps::Plink(COLUMNS.len() - 1))))
}
