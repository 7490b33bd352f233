//! `rfms explain` with a gallery: the columns that speak most against each claim.

use clap::ArgMatches;

use super::people::GalleryContext;
use super::{attempts, input, output};
use crate::Result;
use crate::exec::buffer;

/// `top` is the number of reasons, or `None` for every column.
pub(super) fn run(matches: &ArgMatches, top: Option<usize>) -> Result<()> {
    input::refuse(matches, &["class", "background", "report"], "it explains a forest, not a claim")?;
    let context = GalleryContext::open(matches)?;
    let ((gallery, id), probes, inputs) = (context.claimed()?, context.input()?, context.inputs());
    let explained = attempts::decide(&probes, &attempts::divide(&probes, matches)?, |row, values| {
        let claim = probes.claim(id, row)?;
        let (decision, ratios) = (gallery.verify_rows(&claim, values)?, gallery.explain(&claim, values)?);
        let mut ratios = buffer::collect(inputs.columns().iter().map(|&place| ratios[place]).enumerate())?;
        if let Some(top) = top {
            ratios.sort_by(|a, b| a.1.total_cmp(&b.1));
            ratios.truncate(top);
            ratios.shrink_to_fit();
        }
        Ok((row, claim, decision, ratios))
    })?;
    output::print(|out| {
        out.cell("row,id,reason,score");
        for column in 0..top.unwrap_or(usize::MAX).min(inputs.columns().len()) {
            match top {
                Some(_) => out.cell(&format!("column_{0},ratio_{0}", column + 1)),
                None => out.text(&format!("ratio_{}", inputs.name(column))),
            };
        }
        out.end()?;
        for (row, claim, decision, ratios) in &explained {
            out.count(row + 1).text(claim).cell(decision.reason.name()).number(decision.score);
            for &(column, ratio) in ratios {
                if top.is_some() {
                    out.text(&inputs.name(column));
                }
                out.number(ratio);
            }
            out.end()?;
        }
        Ok(())
    })
}
