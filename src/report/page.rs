//! The HTML page of a screen or an evaluation.

use std::io::Write;
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::Chart;
use super::table::{Table, percent_if_known, printable};
use super::{Reasons, curves, facts};
use crate::data::Schema;
use crate::evaluate::{BiometricEvaluation, Evaluation, ProtocolOptions};
use crate::store::{check_replaceable, replace_atomically};
use crate::{Error, Options, Ranking, Result, ScreenOptions, TrainOptions};

/// The most classes or columns that a table lists.
const LISTED: usize = 2000;

/// A job's figures and curves.
pub struct Page {
    job: &'static str,
    sections: Vec<Markup>,
    /// The options that differ from the defaults, as the command's flags.
    flags: String,
}

impl Page {
    /// Of a screen of columns with this `schema`.
    pub fn of_screen(ranking: &Ranking, schema: &Schema, options: &ScreenOptions) -> Self {
        let sections =
            vec![notes(&facts::ranking_notes(ranking, options)), ranking_section(ranking, schema, "")];
        Self { job: "Screen", sections, flags: flags(options) }
    }

    /// Of an evaluation. `source` says where its rows came from, such as "5 folds".
    pub fn of_rows(evaluation: &Evaluation, source: &str, options: &impl Options) -> Self {
        let section = html! {
            (notes(&evaluation.notes))
            (figures(&facts::of_rows(evaluation, source)))
            (charts([curves::roc_chart, curves::precision_chart, curves::recall_chart].map(|of| of(evaluation))))
            h2 { "Classes" }
            (table(&facts::class_table(&evaluation.rates, &evaluation.classes, LISTED)))
        };
        Self { job: "Evaluation", sections: vec![section], flags: flags(options) }
    }

    /// Of a biometric evaluation.
    pub fn of_people(
        found: &BiometricEvaluation,
        protocol: &ProtocolOptions,
        options: &TrainOptions,
    ) -> Self {
        use curves::{cmc_chart, columns_chart, det_chart, template_chart, verification_roc_chart};
        let section = html! {
            (notes(&facts::biometric_notes(found)))
            (figures(&facts::of_people(found, protocol)))
            p { "Ranges in brackets are 95% intervals, from resampling the tested people." }
            (charts([det_chart, cmc_chart, verification_roc_chart, template_chart, columns_chart].map(|of| of(found))))
        };
        Self { job: "Evaluation", sections: vec![section], flags: flags(options) + &flags(protocol) }
    }

    /// Of a forest's SHAP values.
    pub fn of_reasons(reasons: &Reasons) -> Self {
        let section =
            html! { h2 { "SHAP values" } (reasons) h2 { "Columns" } (table(&reasons.table(LISTED))) };
        Self { job: "Explanation", sections: vec![section], flags: String::new() }
    }

    /// Adds a ranking, with a `remark` on how it came about.
    pub fn add_ranking(&mut self, ranking: &Ranking, schema: &Schema, remark: &str) {
        self.sections.push(ranking_section(ranking, schema, remark));
    }

    /// The whole document, under the `name` of the data and a one-line `summary` of it.
    pub fn html(&self, name: Option<&str>, summary: &str) -> String {
        let title = name.map_or(self.job.into(), |name| format!("{} of {}", self.job, printable(name)));
        let flags = if self.flags.is_empty() { " default options" } else { &self.flags };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    header { h1 { (title) } p { (printable(summary)) } }
                    @for section in &self.sections { (section) }
                    footer { "rfms " (env!("CARGO_PKG_VERSION")) ", with" (printable(flags)) }
                }
            }
        };
        page.into_string()
    }
}

/// Writes a page. An older file stays whole until the new one is, and a model or a gallery is never replaced.
pub fn save(html: &str, path: &Path) -> Result<()> {
    check_replaceable(path, None)?;
    replace_atomically(path, |file| file.write_all(html.as_bytes()).map_err(Error::io(path)))
}

fn flags<O: Options>(options: &O) -> String {
    let specs = options.specs().into_iter().zip(O::default().specs());
    let changed = specs.filter(|(used, default)| used.value != default.value && used.key != "threads");
    changed.map(|(used, _)| format!(" --{}={}", used.key, used.value)).collect()
}

fn notes(notes: &[String]) -> Markup {
    html! { @for note in notes { p.note { (printable(note)) } } }
}

fn figures(facts: &Table) -> Markup {
    html! { dl { @for fact in &facts.rows { div { dt { (printable(&fact[0])) } dd { (printable(&fact[1])) } } } } }
}

fn charts(charts: impl IntoIterator<Item = Option<Chart>>) -> Markup {
    html! { div.charts { @for chart in charts.into_iter().flatten() { (chart) } } }
}

fn table(table: &Table) -> Markup {
    let classes: Vec<_> =
        (0..table.header.len()).map(|column| table.is_numeric(column).then_some("n")).collect();
    html! {
        div.table {
            table {
                tr { @for (cell, class) in table.header.iter().zip(&classes) { th class=[class] { (printable(cell)) } } }
                @for row in &table.rows {
                    tr { @for (cell, class) in row.iter().zip(&classes) { td class=[class] { (printable(cell)) } } }
                }
            }
        }
    }
}

fn ranking_section(ranking: &Ranking, schema: &Schema, remark: &str) -> Markup {
    let (kept, columns) = (ranking.kept.len(), schema.columns());
    html! {
        h2 { "Ranking" }
        p {
            @if kept == 0 { "Nothing was found among the " (columns) " columns. " }
            @else { (kept) " of " (columns) " columns were kept. " }
            (remark)
        }
        (charts([curves::accuracy_chart(ranking), curves::score_chart(ranking)]))
        @if kept > 0 { (table(&ranking_table(ranking, schema))) }
        @if kept > LISTED { p { "The first " (LISTED) " are listed." } }
    }
}

fn ranking_table(ranking: &Ranking, schema: &Schema) -> Table {
    const STAND_INS: usize = 5;
    let has_stability = ranking.kept.iter().any(|kept| kept.stability.is_some());
    let has_stand_ins = ranking.kept.iter().any(|kept| !kept.stands_for.is_empty());
    let mut table = Table::new(&["rank", "column", "name", "score"]);
    table.header.extend(has_stability.then(|| "stability".into()));
    table.header.extend(has_stand_ins.then(|| "stands for".into()));
    for (kept, rank) in ranking.kept.iter().zip(1..=LISTED) {
        let mut stand_ins: Vec<_> =
            kept.stands_for.iter().take(STAND_INS).map(|&it| schema.name(it)).collect();
        let others = kept.stands_for.len() - stand_ins.len();
        stand_ins.extend((others > 0).then(|| format!("and {others} more").into()));
        let decimals = (3.0 - ranking.kept[0].score.abs().log10().floor()).clamp(0.0, 8.0) as usize;
        let score = format!("{:.decimals$}", kept.score);
        let mut row = vec![rank.to_string(), kept.column.to_string(), schema.name(kept.column).into(), score];
        row.extend(has_stability.then(|| percent_if_known(kept.stability)));
        row.extend(has_stand_ins.then(|| stand_ins.join(", ")));
        table.rows.push(row);
    }
    table
}
