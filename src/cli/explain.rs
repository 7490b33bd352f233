//! `rfms explain`: the columns that speak most for or against each row's class.

use clap::{ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::output::TextOutput;
use super::{attempts, console, explain_claims, files, input, output, people};
use crate::data::ColumnKind;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::io::{Expected, ReadOptions};
use crate::model::Explanation;
use crate::report::{Page, Reasons};
use crate::{Model, Result, Rows};

const REASONS: usize = 3;
/// Rows are explained and printed in parts of about this many values.
const PART_VALUES: usize = 4_000_000;

pub(super) fn command() -> Command {
    Command::new("explain")
        .about("Print each row's strongest reasons: a forest's SHAP values, or what spoke against a claim")
        .allow_missing_positional(true)
        .arg(input::model_operand())
        .arg(flags::operand("GALLERY", "With a matcher: the enrolled people, or a template").required(false))
        .arg(input::operand())
        .arg(flags::top("Print K reasons a row [default: 3]"))
        .arg(
            flags::switch("all", "Print every column's value, in place of the strongest")
                .conflicts_with("top"),
        )
        .arg(clap::Arg::new("class").long("class").value_name("LABEL").allow_negative_numbers(true).help(
            "The class to explain. By default it is the positive class of two, or else each row's label",
        ))
        .arg(flags::file(
            "background",
            "Explain against these rows, not the training rows. Older forests need them",
        ))
        .arg(flags::file("report", "Draw a summary of all rows as an HTML page"))
        .arg(
            people::id_flag("The person that every row claims to be; by default, its label")
                .requires("GALLERY"),
        )
        .arg(attempts::probe_rows().requires("GALLERY"))
        .arg(input::needed_only())
        .options(&ReadOptions::default())
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let top = (!matches.get_flag("all")).then(|| matches.get_one("top").map_or(REASONS, |&top| top));
    if matches.contains_id("GALLERY") {
        return explain_claims::run(matches, top);
    }
    input::refuse_for_single_rows(matches, "explain")?;
    files::check_outputs(matches, &files::given(matches, &["report"]))?;
    let options: ReadOptions = flags::parse(matches)?;
    let (mut model, monitor) = (Model::load(flags::path(matches, "MODEL"))?, console::monitor());
    ensure!(model.matcher().is_none(), Argument, "a matcher explains claims: give MODEL, GALLERY and INPUT");
    let class = matches.get_one::<String>("class").map(|label| match model.classes().find(label) {
        Some(class) => Ok(class),
        None => fail!(Argument, "--class is '{label}', which is not a class of the model"),
    });
    let class = class.transpose()?;
    let read =
        |model: &Model, path| input::for_model(matches, path, model, Expected::to_predict(model), &options);
    if let Some(path) = flags::optional_path(matches, "background") {
        model = model.with_background(Rows::Table(&read(&model, path)?), options.threads, &monitor)?;
    }
    let data = read(&model, flags::path(matches, "INPUT"))?;

    let width = model.inputs().columns().len();
    let top = top.map(|top: usize| top.min(width));
    let (mut reasons, part_rows) = (Reasons::new(&model, data.rows())?, PART_VALUES.div_ceil(width));
    for first in (0..data.rows()).step_by(part_rows) {
        let part = data.select_rows(&buffer::collect(first..data.rows().min(first + part_rows))?)?;
        let explanation = model.explain(Rows::Table(&part), class, options.threads, &monitor)?;
        let cells = model.inputs().cells(Rows::Table(&part))?;
        reasons.add(&explanation, &cells)?;
        output::print(|out| {
            if first == 0 {
                print_header(out, &model, top)?;
            }
            print_rows(out, &model, &explanation, &cells, top)
        })?;
    }
    let Some(path) = flags::optional_path(matches, "report") else { return Ok(()) };
    output::save_page(path, &Page::of_reasons(&reasons), matches, &format!("{} rows", data.rows()))
}

fn print_header(out: &mut TextOutput, model: &Model, top: Option<usize>) -> Result<()> {
    out.cell("class,probability,base");
    match top {
        Some(top) => {
            (1..=top).for_each(|place| _ = out.cell(&format!("column_{place},cell_{place},shap_{place}")))
        }
        None => (0..model.inputs().columns().len())
            .for_each(|column| _ = out.text(&format!("shap_{}", model.inputs().name(column)))),
    }
    out.end()
}

fn print_rows(
    out: &mut TextOutput,
    model: &Model,
    explanation: &Explanation,
    cells: &[f64],
    top: Option<usize>,
) -> Result<()> {
    let inputs = model.inputs();
    let mut columns = buffer::collect(0..inputs.columns().len())?;
    for ((class, values, base), cells) in explanation.rows().zip(cells.chunks(columns.len())) {
        let probability = (base + values.iter().sum::<f64>()).clamp(0.0, 1.0);
        out.text(&model.classes().name(class)).number(probability).number(base);
        let Some(top) = top else {
            values.iter().for_each(|&value| _ = out.number(value));
            out.end()?;
            continue;
        };
        columns.sort_unstable_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()).then(a.cmp(&b)));
        for &column in &columns[..top] {
            out.text(&inputs.name(column));
            match (inputs.schema().kind(column), cells[column]) {
                (_, cell) if cell.is_nan() => out.cell(""),
                (ColumnKind::Category(names), cell) => out.text(&names[cell as usize]),
                (ColumnKind::Number, cell) if f64::from(cell as f32) == cell => {
                    out.cell(&(cell as f32).to_string())
                }
                (ColumnKind::Number, cell) => out.number(cell),
            };
            out.number(values[column]);
        }
        out.end()?;
    }
    Ok(())
}
