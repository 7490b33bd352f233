//! Weka's ARFF and KEEL's variant of it: their header, and their rows as a stream of CSV with the same lines.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::blocks::MAX_LINE_BYTES;
use super::cell::{self, quote};
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::io::input::ByteStream;
use crate::io::roles::Role;
use crate::{Error, Result};

struct Attribute {
    name: String,
    role: Role,
    /// The first of a nominal attribute's values, which a sparse row means by leaving it out.
    first_value: Option<Vec<u8>>,
    /// All of them.
    values: foldhash::HashSet<Vec<u8>>,
    is_numeric: bool,
}

impl Attribute {
    /// Fails for a value that a nominal attribute lacks, as the last of a file that was cut may be.
    fn check(&self, value: &[u8], line: usize) -> Result<()> {
        let value = value.trim_ascii();
        ensure!(
            self.first_value.is_none() || value.is_empty() || self.values.contains(value),
            Format,
            "line {line}: {} is not among the values that the header lists for '{}'",
            quote(value),
            self.name
        );
        Ok(())
    }
}

pub(super) struct Arff {
    lines: BufReader<ByteStream>,
    /// The last line that was read, and its number.
    text: Vec<u8>,
    pub(super) line: usize,
    attributes: Vec<Attribute>,
    /// That line as CSV.
    row: io::Cursor<Vec<u8>>,
}

impl Arff {
    /// Reads the header.
    pub(super) fn new(stream: ByteStream, path: &Path) -> Result<Self> {
        let lines = BufReader::new(stream);
        let mut arff =
            Self { lines, text: Vec::new(), line: 0, attributes: Vec::new(), row: Default::default() };
        while arff.next_line().map_err(Error::io(path))? {
            let (text, line) = (std::mem::take(&mut arff.text), arff.line);
            let mut tokens = Tokens { rest: &text, line };
            if tokens.is_at_end() {
                continue;
            }
            match tokens.word()?.to_ascii_lowercase().as_slice() {
                b"@relation" => {}
                b"@attribute" => buffer::push(&mut arff.attributes, attribute(tokens)?)?,
                b"@input" | b"@inputs" => arff.declare_inputs(&tokens.names()?),
                b"@output" | b"@outputs" => arff.declare_output(&tokens.names()?, line)?,
                b"@data" => {
                    ensure!(!arff.attributes.is_empty(), Format, "line {line}: no @attribute precedes @data");
                    return Ok(arff);
                }
                _ => fail!(Format, "line {line}: {} is no part of an ARFF header", quote(text.trim_ascii())),
            }
        }
        fail!(Format, "the ARFF header has no @data line")
    }

    pub(super) fn names(&self) -> Result<Vec<String>> {
        buffer::collect(self.attributes.iter().map(|attribute| attribute.name.clone()))
    }

    pub(super) fn roles(&self) -> Result<Vec<Role>> {
        buffer::collect(self.attributes.iter().map(|attribute| attribute.role))
    }

    /// KEEL's list of the features. It may leave out the label alone, or more.
    fn declare_inputs(&mut self, names: &[String]) {
        let listed: foldhash::HashSet<&String> = names.iter().collect();
        let is_other = |it: &&mut Attribute| it.role != Role::Label && !listed.contains(&it.name);
        let mut others: Vec<_> = self.attributes.iter_mut().filter(is_other).collect();
        for attribute in &mut others {
            attribute.role = Role::LeftOut;
        }
        if let [only] = others.as_mut_slice() {
            only.role = Role::Label;
        }
    }

    fn declare_output(&mut self, names: &[String], line: usize) -> Result<()> {
        for attribute in self.attributes.iter_mut().filter(|attribute| attribute.role == Role::Label) {
            attribute.role = Role::LeftOut;
        }
        for name in names {
            let Some(attribute) = self.attributes.iter_mut().find(|attribute| attribute.name == *name) else {
                fail!(Format, "line {line}: the output '{name}' is no attribute");
            };
            attribute.role = Role::Label;
        }
        Ok(())
    }

    fn next_line(&mut self) -> io::Result<bool> {
        self.text.clear();
        self.line += 1;
        let length = self.lines.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut self.text)?;
        if length == MAX_LINE_BYTES {
            let (line, limit) = (self.line, MAX_LINE_BYTES >> 20);
            return Err(io::Error::other(format!("line {line} is longer than the limit of {limit} MiB")));
        }
        Ok(length > 0)
    }

    fn convert_line(&mut self) -> Result<()> {
        let Self { text, line, attributes, row, .. } = self;
        row.set_position(0);
        let (row, mut tokens) = (row.get_mut(), Tokens { rest: text, line: *line });
        row.clear();
        buffer::reserve(row, 2 * text.len() + 4 * attributes.len())?;
        let has_commas = text.contains(&b',');
        if has_commas && !text.iter().any(|byte| b"'\"%?<{\t".contains(byte)) {
            // A row of another width is refused later, for that.
            if memchr::memchr_iter(b',', text).count() + 1 == attributes.len() {
                let values = text.split(|&byte| byte == b',');
                attributes
                    .iter()
                    .zip(values)
                    .try_for_each(|(attribute, value)| attribute.check(value, *line))?;
            }
            row.extend_from_slice(text.trim_ascii());
        } else if tokens.skip(b'{') {
            let values = tokens.sparse_values(attributes.len())?;
            for (attribute, value) in attributes.iter().zip(&values) {
                if let Some(ArffValue::Text(text)) = value {
                    attribute.check(text, *line)?;
                }
                match (value, &attribute.first_value) {
                    (Some(value), _) => put(row, value, attribute.is_numeric),
                    (None, Some(first)) => put(row, &ArffValue::Text(first.into()), false),
                    (None, None) if attribute.is_numeric => row.extend_from_slice(b"0,"),
                    (None, None) => row.push(b','),
                }
            }
            row.pop();
        } else {
            let mut column = 0;
            while !tokens.is_at_end() && !tokens.rest.starts_with(b"{") {
                let value = tokens.value(if has_commas { b",\t%" } else { b" \t%" })?;
                if let (Some(attribute), ArffValue::Text(text)) = (attributes.get(column), &value) {
                    attribute.check(text, *line)?;
                }
                put(row, &value, attributes.get(column).is_some_and(|attribute| attribute.is_numeric));
                tokens.skip(b',');
                column += 1;
            }
            row.pop();
        }
        ensure!(
            !text.contains(&b'{') || tokens.is_at_end(),
            Format,
            "line {line}: a weight in braces is not read; make it an attribute, and name that with `weight`"
        );
        row.push(b'\n');
        Ok(())
    }
}

impl Read for Arff {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.row.position() == self.row.get_ref().len() as u64 && self.next_line()? {
            self.convert_line().map_err(io::Error::other)?;
        }
        self.row.read(out)
    }
}

/// What follows `@attribute`.
fn attribute(mut tokens: Tokens) -> Result<Attribute> {
    let name = cell::text(&tokens.word()?, tokens.line)?;
    if tokens.skip(b'{') {
        let values = tokens.nominal_values()?;
        let first_value = Some(values.first().cloned().unwrap_or_default());
        let values = values.into_iter().collect();
        return Ok(Attribute { name, role: Role::Category, first_value, values, is_numeric: false });
    }
    // KEEL adds a range in brackets.
    let kind = tokens.text(b" \t[%")?.to_ascii_lowercase();
    let is_numeric = match kind.as_slice() {
        b"numeric" | b"real" | b"integer" => true,
        b"string" | b"date" => false,
        _ => fail!(
            Format,
            "line {}: '{name}' has the type {}, which rfms does not read",
            tokens.line,
            quote(&kind)
        ),
    };
    Ok(Attribute { name, role: Role::Feature, first_value: None, values: Default::default(), is_numeric })
}

/// Appends a cell of CSV, and a comma.
fn put(row: &mut Vec<u8>, value: &ArffValue, is_numeric: bool) {
    match value {
        // A row of nothing but empty cells would pass for padding.
        ArffValue::Missing if is_numeric => row.push(b'?'),
        ArffValue::Missing => {}
        ArffValue::Text(text) => cell::put_quoted(row, text),
    }
    row.push(b',');
}

#[derive(Clone)]
enum ArffValue<'a> {
    Missing,
    Text(Cow<'a, [u8]>),
}

/// What is left of one line.
struct Tokens<'a> {
    rest: &'a [u8],
    line: usize,
}

impl<'a> Tokens<'a> {
    /// Whether at most a comment follows.
    fn is_at_end(&mut self) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().is_none_or(|&next| next == b'%')
    }

    /// Passes `mark` if it comes next.
    fn skip(&mut self, mark: u8) -> bool {
        let after = self.rest.trim_ascii_start().strip_prefix(&[mark]);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn word(&mut self) -> Result<Cow<'a, [u8]>> {
        self.text(b" \t{")
    }

    fn names(&mut self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        while !self.is_at_end() {
            buffer::push(&mut names, cell::text(&self.text(b",")?, self.line)?)?;
            self.skip(b',');
        }
        Ok(names)
    }

    /// The rest of a list in braces. Weka parts its values by spaces too, but KEEL has spaces in values between commas.
    fn nominal_values(&mut self) -> Result<Vec<Vec<u8>>> {
        let start = self.rest;
        match self.values_between(b" \t,}")? {
            (_, true) => {
                Self { rest: start, line: self.line }.values_between(b",}").map(|(values, _)| values)
            }
            (values, false) => Ok(values),
        }
    }

    /// The values up to a closing brace, and whether there were commas.
    fn values_between(&mut self, ends: &[u8]) -> Result<(Vec<Vec<u8>>, bool)> {
        let (mut values, mut has_commas) = (Vec::new(), false);
        while !self.skip(b'}') {
            ensure!(
                !self.rest.trim_ascii().is_empty(),
                Format,
                "line {}: a brace opens and never closes",
                self.line
            );
            buffer::push(&mut values, self.text(ends)?.trim_ascii().into())?;
            has_commas |= self.skip(b',');
        }
        Ok((values, has_commas))
    }

    /// `?`, and KEEL's `<null>`, are missing unless they stand in quotes.
    fn value(&mut self, ends: &[u8]) -> Result<ArffValue<'a>> {
        Ok(match self.text(ends)? {
            Cow::Borrowed(b"?" | b"<null>") => ArffValue::Missing,
            text => ArffValue::Text(text),
        })
    }

    /// The rest of a row such as `{1 2.5, 7 red}`, with `None` for each attribute that it leaves out.
    fn sparse_values(&mut self, width: usize) -> Result<Vec<Option<ArffValue<'a>>>> {
        let mut values = buffer::filled(None, width)?;
        while !self.skip(b'}') {
            let index = self.text(b" \t,}")?;
            let place =
                str::from_utf8(&index).ok().and_then(|index| values.get_mut(index.parse::<usize>().ok()?));
            let Some(place) = place else {
                fail!(
                    Format,
                    "line {}: {} is not the index of one of the {width} attributes",
                    self.line,
                    quote(&index)
                );
            };
            *place = Some(self.value(b",}")?);
            self.skip(b',');
        }
        Ok(values)
    }

    /// A text in either kind of quotes, which is owned, or else the borrowed one before any of `ends`.
    fn text(&mut self, ends: &[u8]) -> Result<Cow<'a, [u8]>> {
        let rest = self.rest.trim_ascii_start();
        let [mark @ (b'\'' | b'"'), inside @ ..] = rest else {
            let (text, rest) =
                rest.split_at(rest.iter().position(|byte| ends.contains(byte)).unwrap_or(rest.len()));
            self.rest = rest;
            return Ok(text.trim_ascii_end().into());
        };
        let (mut bytes, mut text) = (inside.iter(), Vec::new());
        while let Some(&byte) = bytes.next() {
            if byte == *mark {
                self.rest = bytes.as_slice();
                return Ok(text.into());
            }
            let byte = match (byte == b'\\').then(|| bytes.next()).flatten() {
                Some(b'n') => b'\n',
                Some(b'r') => b'\r',
                Some(b't') => b'\t',
                Some(&escaped) => escaped,
                None => byte,
            };
            buffer::push(&mut text, byte)?;
        }
        fail!(Format, "line {}: a quote opens and never closes", self.line)
    }
}
