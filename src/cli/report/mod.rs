//! `--report`: one HTML page that needs no other file, no script and no network.

mod chart;

use std::path::Path;

use clap::ArgMatches;

use self::chart::{Axis, Chart};
use super::console::{self, printable};
use super::table::{Table, percent, percent_if_known};
use super::{flags, input, output, rates};
use crate::data::Schema;
use crate::evaluate::{BiometricEvaluation, Evaluation};
use crate::io::Loaded;
use crate::{Options, Ranking, Result};

/// The most classes or columns that a table lists.
const LISTED: usize = 2000;

pub(super) struct Page {
    title: String,
    body: String,
}

impl Page {
    pub(super) fn new(job: &str, matches: &ArgMatches, loaded: &Loaded) -> Self {
        // The page may be passed on, so it does not say where the file lies.
        let file = flags::path(matches, "INPUT").file_name().unwrap_or_default();
        let title = escaped(&format!("{job} of {}", input::name_of(Path::new(file))));
        let body = format!("<header><h1>{title}</h1><p>{}</p></header>\n", escaped(&loaded.summary()));
        Self { title, body }
    }

    pub(super) fn notes(&mut self, notes: &[String]) {
        self.body.extend(notes.iter().map(|note| format!("<p class=note>{}</p>\n", escaped(note))));
    }

    pub(super) fn ranking(&mut self, ranking: &Ranking, schema: &Schema, remark: &str) {
        let (kept, columns) = (ranking.kept.len(), schema.columns());
        let outcome = match kept {
            0 => format!("Nothing was found among the {columns} columns."),
            _ => format!("{kept} of {columns} columns were kept."),
        };
        self.body += &format!("<h2>Ranking</h2><p>{outcome} {remark}</p>\n");
        self.panels([accuracy_chart(ranking), score_chart(ranking)]);
        if kept > 0 {
            self.body += &html(&ranking_table(ranking, schema));
        }
        if kept > LISTED {
            self.body += &format!("<p>The first {LISTED} are listed.</p>\n");
        }
    }

    pub(super) fn classification(&mut self, facts: &Table, evaluation: &Evaluation) {
        self.figures(facts);
        self.panels([roc_chart(evaluation), precision_chart(evaluation), recall_chart(evaluation)]);
        self.body += "<h2>Classes</h2>\n";
        self.body += &html(&rates::class_table(&evaluation.rates, &evaluation.classes, LISTED));
    }

    pub(super) fn biometric(&mut self, facts: &Table, evaluation: &BiometricEvaluation) {
        self.figures(facts);
        self.body += "<p>Ranges in brackets are 95% intervals, from resampling the tested people.</p>\n";
        self.panels(
            [det_chart, cmc_chart, verification_roc_chart, template_chart, columns_chart]
                .map(|chart| chart(evaluation)),
        );
    }

    /// Ends the page with the options that differ from the defaults, and writes it.
    pub(super) fn save<O: Options>(&self, path: &Path, options: &O) -> Result<()> {
        let changed = options.specs().into_iter().zip(O::default().specs());
        let changed = changed.filter(|(used, default)| used.value != default.value && used.key != "threads");
        let flags: String = changed.map(|(used, _)| format!(" --{}={}", used.key, used.value)).collect();
        let flags = if flags.is_empty() { " default options".into() } else { escaped(&flags) };
        let (Self { title, body }, style, version) =
            (self, include_str!("style.css"), env!("CARGO_PKG_VERSION"));
        let page = format!(
            "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n\
             <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n{body}\
             <footer>rfms {version}, with{flags}</footer>\n</html>\n"
        );
        output::save(path, |out| out.bytes(page.as_bytes()))?;
        console::say(&format!("wrote {}", path.display()));
        Ok(())
    }

    fn figures(&mut self, facts: &Table) {
        let figure =
            |fact: &Vec<String>| format!("<div><dt>{}<dd>{}</div>\n", escaped(&fact[0]), escaped(&fact[1]));
        self.body += &format!("<dl>\n{}</dl>\n", facts.rows.iter().map(figure).collect::<String>());
    }

    fn panels(&mut self, charts: impl IntoIterator<Item = Option<Chart>>) {
        let figures: String = charts.into_iter().flatten().map(|chart| chart.html()).collect();
        self.body += &format!("<div class=charts>\n{figures}</div>\n");
    }
}

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn html(table: &Table) -> String {
    let classes =
        (0..table.header.len()).map(|column| if table.is_numeric(column) { " class=n" } else { "" });
    let classes: Vec<_> = classes.collect();
    let row = |tag: &str, cells: &[String]| {
        let cells =
            cells.iter().zip(&classes).map(|(cell, class)| format!("<{tag}{class}>{}", escaped(cell)));
        format!("<tr>{}\n", cells.collect::<String>())
    };
    let rows: String = table.rows.iter().map(|cells| row("td", cells)).collect();
    format!("<div class=table><table>\n{}{rows}</table></div>\n", row("th", &table.header))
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

fn accuracy_chart(ranking: &Ranking) -> Option<Chart> {
    let curve = &ranking.curve;
    let edge = |sign: f64| {
        curve.iter().map(move |it| {
            (it.columns as f64, (it.balanced_accuracy + sign * it.standard_error).clamp(0.0, 1.0))
        })
    };
    let kept = curve.iter().find(|it| it.columns == ranking.kept.len());
    Some(Chart {
        band: edge(1.0).chain(edge(-1.0).rev()).collect(),
        marks: Vec::from_iter(kept.map(|it| (it.columns as f64, it.balanced_accuracy))),
        ..Chart::new(
            "Accuracy against the number of features",
            "On rows that took no part in the ranking. The band is one standard error.",
            Axis::counts("features", curve.last()?.columns),
            Axis::shares("balanced accuracy"),
            edge(0.0),
        )
    })
}

fn score_chart(ranking: &Ranking) -> Option<Chart> {
    let scores = || ranking.kept.iter().map(|kept| kept.score);
    let highest = scores().reduce(f64::max).filter(|&highest| highest > 0.0 && highest.is_finite())?;
    let probes =
        ranking.probes.iter().filter_map(|&above| Some((above as f64 + 1.0, ranking.kept.get(above)?.score)));
    let caption =
        if ranking.probes.is_empty() { "Best first." } else { "Dots show where noise probes rank." };
    let (ranks, points) = (Axis::counts("rank", ranking.kept.len()), (1..).map(f64::from).zip(scores()));
    Some(Chart {
        marks: probes.collect(),
        ..Chart::new("Scores", caption, ranks, Axis::amounts("score", highest), points)
    })
}

fn roc_chart(evaluation: &Evaluation) -> Option<Chart> {
    let points =
        evaluation.roc.as_ref()?.points.iter().map(|it| (it.false_positive_rate, it.true_positive_rate));
    let (x, y) = (Axis::shares("false positive rate"), Axis::shares("true positive rate"));
    Some(Chart {
        marks: vec![(1.0 - evaluation.tnr()?, evaluation.tpr()?)],
        guide: vec![(0.0, 0.0), (1.0, 1.0)],
        ..Chart::new(
            "ROC",
            "The dot is the model's own decision, and the dashes are chance.",
            x,
            y,
            [(0.0, 0.0)].into_iter().chain(points),
        )
    })
}

fn precision_chart(evaluation: &Evaluation) -> Option<Chart> {
    let points = evaluation.roc.as_ref()?.points.iter().map(|it| (it.true_positive_rate, it.precision));
    let points = points.clone().take(1).map(|(_, precision)| (0.0, precision)).chain(points);
    let own = evaluation.rates.classes[evaluation.positive];
    let (x, y) = (Axis::shares("recall"), Axis::shares("precision"));
    let chart = Chart::new("Precision and recall", "The dot is the model's own decision.", x, y, points);
    Some(Chart { marks: Vec::from_iter(own.recall.zip(own.precision)), ..chart })
}

fn recall_chart(evaluation: &Evaluation) -> Option<Chart> {
    let mut recalls: Vec<f64> = evaluation.rates.classes.iter().filter_map(|class| class.recall).collect();
    recalls.sort_unstable_by(|a, b| b.total_cmp(a));
    let width = 1.0 / recalls.len() as f64;
    let steps =
        recalls.iter().zip(0..).flat_map(|(&it, at)| [at, at + 1].map(|edge| (f64::from(edge) * width, it)));
    let caption =
        format!("Each class is one step. Their mean is {}.", percent(evaluation.rates.balanced_accuracy));
    let (x, y) = (Axis::shares("classes, best first"), Axis::shares("recall"));
    (recalls.len() > 2).then(|| Chart::new("Recall by class", &caption, x, y, steps))
}

/// The corners of the staircase of FMR and FNMR, from accepting everyone to accepting nobody.
fn error_steps(evaluation: &BiometricEvaluation) -> impl Iterator<Item = (f64, f64)> {
    let points = &evaluation.det.points;
    let next_fnmrs = points.iter().skip(1).map(|it| it.fnmr).chain([1.0]);
    let steps = points.iter().zip(next_fnmrs).flat_map(|(it, next)| [(it.fmr, it.fnmr), (it.fmr, next)]);
    [(1.0, 0.0)].into_iter().chain(steps).chain([(0.0, 1.0)])
}

fn fmr_axis(evaluation: &BiometricEvaluation) -> Axis {
    Axis::rates("false match rate", evaluation.det.non_mated)
}

fn det_chart(evaluation: &BiometricEvaluation) -> Option<Chart> {
    let (x, y) = (fmr_axis(evaluation), Axis::rates("false non-match rate", evaluation.det.mated));
    let least = x.least().max(y.least());
    let caption = "The dot is the model's own threshold. The curve crosses the dashes at the EER. A rate of 0 lies on the edge.";
    let chart = Chart::new("DET", caption, x, y, error_steps(evaluation));
    Some(Chart {
        marks: vec![(evaluation.fmr, evaluation.fnmr)],
        guide: vec![(least, least), (1.0, 1.0)],
        ..chart
    })
}

fn verification_roc_chart(evaluation: &BiometricEvaluation) -> Option<Chart> {
    let points = error_steps(evaluation).map(|(fmr, fnmr)| (fmr, 1.0 - fnmr));
    let (x, y) = (fmr_axis(evaluation), Axis::shares("true match rate"));
    let chart = Chart::new("ROC", "The dot is the model's own threshold.", x, y, points);
    Some(Chart { marks: vec![(evaluation.fmr, 1.0 - evaluation.fnmr)], ..chart })
}

fn cmc_chart(evaluation: &BiometricEvaluation) -> Option<Chart> {
    let (x, y) = (
        Axis::counts("rank", evaluation.cmc.len()),
        Axis::shares_from("found within the rank", *evaluation.cmc.first()?),
    );
    let points = (1..).map(f64::from).zip(evaluation.cmc.iter().copied());
    Some(Chart::new("CMC", "Searches of enrolled people, without a threshold.", x, y, points))
}

fn template_chart(evaluation: &BiometricEvaluation) -> Option<Chart> {
    let rates = &evaluation.template_fmrs;
    let target = evaluation.verify_threshold.fmr;
    let width = 1.0 / rates.len() as f64;
    let steps =
        rates.iter().zip(0..).flat_map(|(&it, at)| [at, at + 1].map(|edge| (f64::from(edge) * width, it)));
    let trials = (evaluation.det.non_mated / rates.len() as u64).max((2.0 / target) as u64);
    let (x, y) = (Axis::shares("templates, safest first"), Axis::rates("false match rate", trials));
    let caption = "Each template is one step, at the model's own threshold. The dashes are the target. A rate of 0 lies on the edge.";
    Some(Chart {
        guide: vec![(0.0, target), (1.0, target)],
        ..Chart::new("FMR by template", caption, x, y, steps)
    })
}

fn columns_chart(evaluation: &BiometricEvaluation) -> Option<Chart> {
    let errors = &evaluation.by_columns;
    let (x, y) = (
        Axis::counts("columns kept", errors.last()?.columns),
        Axis::rates("error rate", evaluation.det.mated),
    );
    let line = errors.iter().map(|it| (it.columns as f64, it.eer));
    let caption = "Matchers of the screen's first columns. The line is the EER, and the dashes are the FNMR at the target FMR.";
    Some(Chart {
        marks: line.clone().collect(),
        guide: errors.iter().map(|it| (it.columns as f64, it.fnmr)).collect(),
        ..Chart::new("Errors against the number of columns", caption, x, y, line)
    })
}
