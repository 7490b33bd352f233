//! One file, or the files of a folder, as one table of fields.

use std::path::{Path, PathBuf};

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Schema};

use super::part::ColumnarFile;
use super::{folder, lists};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::io::input::{self, Input, in_file};
use crate::{Monitor, Result};

pub(in crate::io) struct Source {
    /// At least one.
    members: Vec<Member>,
    /// The files' own fields, and after them the keys of their `key=value` folders.
    pub(super) fields: Vec<SourceField>,
}

pub(super) struct SourceField {
    pub(super) name: String,
    pub(super) kind: DataType,
}

struct Member {
    part: ColumnarFile,
    /// Within the folder, if there is one.
    path: Option<PathBuf>,
    /// The keys that are no fields of the file, with their values.
    partitions: Vec<(String, String)>,
}

/// Some rows of one field.
pub(super) enum FieldRows<'a> {
    Values(&'a ArrayRef),
    /// One text, in so many rows.
    Repeated(&'a str, usize),
}

impl Source {
    pub(in crate::io) fn of_file(part: ColumnarFile) -> Result<Self> {
        Self::new(vec![Member { part, path: None, partitions: Vec::new() }])
    }

    pub(in crate::io) fn of_folder(folder: &Path, monitor: &Monitor) -> Result<Self> {
        let open = |path: &Path| match input::open(path) {
            Ok(Input::Parquet(_)) => ColumnarFile::parquet_at(path),
            Err(refusal @ crate::Error::Io { .. }) => Err(refusal),
            _ => fail!(Format, "this is not Parquet, and a folder is read only if all its data files are"),
        };
        let mut members = Vec::new();
        Exec::run(1, 0, monitor, |exec| {
            for path in folder::files(folder)? {
                let part = open(&folder.join(&path)).map_err(in_file(&path))?;
                let mut partitions = folder::partitions(&path);
                partitions.retain(|(key, _)| part.schema().index_of(key).is_err());
                buffer::push(&mut members, Member { part, path: Some(path), partitions })?;
                exec.advance(0)?;
            }
            Ok(())
        })?;
        // A file without rows may have no types, or lie outside the partitions.
        if members.iter().any(|member| member.part.rows() > 0) {
            members.retain(|member| member.part.rows() > 0);
        }
        Self::new(members)
    }

    fn new(members: Vec<Member>) -> Result<Self> {
        let first = &members[0];
        let fields = first.fields().map(|(name, kind)| SourceField { name: name.into(), kind: kind.clone() });
        let mut fields = buffer::collect(fields)?;
        for member in &members[1..] {
            let (one, other) = (first.name(), member.name());
            let (mut ours, mut theirs) = (first.fields(), member.fields());
            for place in 0.. {
                let names = [ours.next(), theirs.next()].map(|field| field.map(|(name, _)| name));
                let [a, b] = match names {
                    [None, None] => break,
                    [a, b] if a == b => continue,
                    names => names.map(|name| name.map_or("absent".into(), |name| format!("'{name}'"))),
                };
                fail!(Format, "column {place} is {a} in {one}, but {b} in {other}");
            }
            ensure!(
                first.partitions.len() == member.partitions.len(),
                Format,
                "{one} and {other} are not partitioned by the same columns"
            );
            for (SourceField { name, kind }, (_, found)) in fields.iter_mut().zip(member.fields()) {
                ensure!(
                    are_alike(kind, found),
                    Format,
                    "column '{name}' holds {found} in {other}, but {kind} in the files before it"
                );
                if lists::item(kind).unwrap_or(kind).is_null() && !found.is_null() {
                    *kind = found.clone();
                }
            }
        }
        Ok(Self { members, fields })
    }

    pub(super) fn schema(&self) -> &Schema {
        self.members[0].part.schema()
    }

    /// The fields that are in the files themselves.
    pub(super) fn stored(&self) -> usize {
        self.schema().fields().len()
    }

    pub(super) fn rows(&self) -> usize {
        self.members.iter().map(|member| member.part.rows()).fold(0, usize::saturating_add)
    }

    pub(super) fn is_too_wide(&self, field: usize) -> bool {
        self.members.iter().any(|member| member.part.is_too_wide(field))
    }

    /// The length of the first list in `field` that is not empty.
    pub(super) fn list_length(&self, field: usize) -> Result<Option<usize>> {
        let mut length = None;
        for member in &self.members {
            // Nothing says yet how long the lists are, so the batches are the shortest.
            member.for_batches(&[field], usize::MAX, |arrays| {
                length = lists::first_length(&arrays[0]);
                Ok(length.is_none())
            })?;
            if length.is_some() {
                break;
            }
        }
        Ok(length)
    }

    /// Shows `take` each of these ascending `fields` by its place among them, a run of rows at a time.
    /// `width` is their cells in one row.
    pub(super) fn for_runs(
        &self,
        fields: &[usize],
        width: usize,
        mut take: impl FnMut(usize, FieldRows) -> Result<()>,
    ) -> Result<()> {
        let (stored, keys) = fields.split_at(fields.partition_point(|&field| field < self.stored()));
        for member in &self.members {
            if !stored.is_empty() {
                member.for_batches(stored, width, |arrays| {
                    arrays
                        .iter()
                        .enumerate()
                        .try_for_each(|(place, array)| take(place, FieldRows::Values(array)))?;
                    Ok(true)
                })?;
            }
            for (key, place) in keys.iter().zip(stored.len()..) {
                take(
                    place,
                    FieldRows::Repeated(&member.partitions[key - self.stored()].1, member.part.rows()),
                )?;
            }
        }
        Ok(())
    }
}

impl Member {
    fn name(&self) -> std::path::Display<'_> {
        self.path.as_deref().unwrap_or(Path::new("")).display()
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &DataType)> {
        let stored =
            self.part.schema().fields().iter().map(|field| (field.name().as_str(), field.data_type()));
        stored.chain(self.partitions.iter().map(|(key, _)| (key.as_str(), &DataType::Utf8)))
    }

    fn for_batches(
        &self,
        fields: &[usize],
        width: usize,
        take: impl FnMut(&[ArrayRef]) -> Result<bool>,
    ) -> Result<()> {
        self.part.for_batches(fields, width, take).map_err(|error| match &self.path {
            Some(path) => in_file(path)(error),
            None => error,
        })
    }
}

/// Whether two files' fields can be one column. Writers give each file the types of its own values.
fn are_alike(one: &DataType, other: &DataType) -> bool {
    match (one, other) {
        (DataType::Null, _) | (_, DataType::Null) => true,
        (DataType::Dictionary(_, one), other) | (other, DataType::Dictionary(_, one)) => {
            are_alike(one, other)
        }
        _ => match (lists::item(one), lists::item(other)) {
            (Some(one), Some(other)) => are_alike(one, other),
            _ => [DataType::is_numeric, DataType::is_string, DataType::is_temporal, DataType::is_nested]
                .iter()
                .all(|is| is(one) == is(other)),
        },
    }
}
