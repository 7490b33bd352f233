//! A dataset as CSV or TSV: a header, then a line a row, with the label last.

use std::borrow::Cow;
use std::io::Write;

use super::cell::csv_cell;
use crate::data::ColumnKind;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::io::output::DataToWrite;
use crate::{Error, Result};

pub(in crate::io) fn write(sink: &mut dyn Write, output: &DataToWrite, separator: u8) -> Result<()> {
    let (schema, labels) = (output.dataset.schema(), output.dataset.labels());
    let (groups, weights, forged) =
        (output.groups(), output.weights(), output.headings.forged.zip(output.dataset.forged()));
    let others =
        [groups.unzip().0, weights.unzip().0, forged.unzip().0, labels.and(Some(output.headings.label))];
    let others: Vec<&str> = others.into_iter().flatten().collect();
    for (at, &heading) in others.iter().enumerate() {
        let is_feature = schema.names().unwrap_or_default().iter().any(|name| name == heading);
        let is_label = labels.is_some() && at + 1 == others.len();
        ensure!(!(is_feature && is_label), Argument, "a feature and the label are both named '{heading}'");
        ensure!(
            !is_feature && !others[..at].contains(&heading),
            Argument,
            "two columns would be named '{heading}'"
        );
    }
    let names =
        (0..schema.columns()).map(|column| schema.name(column)).chain(others.into_iter().map(Cow::from));
    let header = buffer::collect(names.map(|name| match name.parse::<f64>() {
        // The quotes tell a reader that this is no row of data.
        Ok(_) => format!("\"{name}\""),
        Err(_) => csv_cell(&name).into_owned(),
    }))?;
    writeln!(sink, "{}", header.join(&char::from(separator).to_string())).map_err(Error::io(output.path))?;

    let kinds = buffer::collect((0..schema.columns()).map(|column| schema.kind(column)))?;
    output.write_rows(sink, |row, values, line| {
        let mut digits = zmij::Buffer::new();
        let mut put = |cell: &str| -> Result<()> {
            buffer::reserve(line, cell.len() + 1)?;
            line.extend_from_slice(cell.as_bytes());
            line.push(separator);
            Ok(())
        };
        for (column, (&value, kind)) in values.iter().zip(&kinds).enumerate() {
            put(&match kind {
                ColumnKind::Number => Cow::from(digits.format(value).trim_end_matches(".0")),
                ColumnKind::Category(_) if value.is_nan() => "".into(),
                ColumnKind::Category(names) => match names.get(value as usize) {
                    Some(name) if value >= 0.0 && value.fract() == 0.0 => csv_cell(name),
                    _ => fail!(
                        Data,
                        "row {row} of '{}' holds {value}, which is no category",
                        schema.name(column)
                    ),
                },
            })?;
        }
        if let Some((_, groups)) = groups {
            put(&csv_cell(&groups.classes().name(groups.indexes()[row] as usize)))?;
        }
        if let Some((_, weights)) = weights {
            put(digits.format(weights[row]).trim_end_matches(".0"))?;
        }
        if let Some((_, forged)) = forged {
            put(if forged[row] { "1" } else { "0" })?;
        }
        if let Some(labels) = labels {
            put(&csv_cell(&labels.classes().name(labels.indexes()[row] as usize)))?;
        }
        line.pop();
        line.push(b'\n');
        Ok(())
    })
}
