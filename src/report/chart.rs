//! A line chart in SVG, coloured by the page's style sheet.

use maud::{Markup, Render, html};

const WIDTH: f64 = 480.0;
const HEIGHT: f64 = 340.0;
/// The edges of the plot inside that.
const LEFT: f64 = 66.0;
const RIGHT: f64 = WIDTH - 20.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 46.0;

type ChartPoint = (f64, f64);

pub(super) struct ChartAxis {
    name: &'static str,
    is_logarithmic: bool,
    /// In ascending order. The first and the last are the axis's ends.
    ticks: Vec<(f64, String)>,
}

impl ChartAxis {
    /// From 0 to 100%.
    pub(super) fn shares(name: &'static str) -> Self {
        Self::shares_from(name, 0.0)
    }

    /// From a round share at or below `lowest` to 100%.
    pub(super) fn shares_from(name: &'static str, lowest: f64) -> Self {
        let step =
            [0.2, 1.0, 2.0, 5.0, 10.0].into_iter().find(|step| 1.0 - step / 20.0 <= lowest).unwrap_or(20.0);
        let ticks = (0..=5).rev().map(|tick| 100.0 - f64::from(tick) * step);
        let label = |tick: f64| format!("{tick:.*}%", usize::from(step < 1.0));
        Self { name, is_logarithmic: false, ticks: ticks.map(|tick| (tick / 100.0, label(tick))).collect() }
    }

    /// From 0 to a round number at or above `highest`.
    pub(super) fn amounts(name: &'static str, highest: f64) -> Self {
        let power = (highest / 5.0).log10().floor();
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * 10_f64.powf(power));
        let step = steps.find(|step| 5.0 * step >= highest).unwrap_or(10_f64.powf(power + 1.0));
        let decimals = (-step.log10() - 1e-9).ceil().max(0.0) as usize;
        let ticks = (0..=(highest / step).ceil() as u32).map(|tick| f64::from(tick) * step);
        Self {
            name,
            is_logarithmic: false,
            ticks: ticks.map(|tick| (tick, format!("{tick:.decimals$}"))).collect(),
        }
    }

    /// Logarithmic, from 1 to `highest`.
    pub(super) fn counts(name: &'static str, highest: usize) -> Self {
        let (highest, factors) =
            (highest.max(2) as f64, if highest > 1000 { &[1.0][..] } else { &[1.0, 2.0, 5.0] });
        let round = (0..10).flat_map(|power| factors.iter().map(move |factor| factor * 10_f64.powi(power)));
        // The last round tick keeps clear of the end's label.
        let ticks = round.take_while(|&tick| tick < highest.powf(0.91)).chain([highest]);
        Self { name, is_logarithmic: true, ticks: ticks.map(|tick| (tick, tick.to_string())).collect() }
    }

    /// Logarithmic, from the least rate that `trials` can show to 100%.
    pub(super) fn rates(name: &'static str, trials: u64) -> Self {
        let powers = (trials as f64).log10().ceil().max(1.0) as i32;
        let tick = |power: i32| {
            let rate = 10_f64.powi(-power);
            let in_per_cent = || format!("{:.*}%", (power - 2).max(0) as usize, 100.0 * rate);
            // Many labels in per cent would run into each other.
            (rate, if powers > 5 { format!("{rate:.0e}") } else { in_per_cent() })
        };
        Self { name, is_logarithmic: true, ticks: (0..=powers).rev().map(tick).collect() }
    }

    pub(super) fn least(&self) -> f64 {
        self.ticks[0].0
    }

    /// Where `value` lies, from 0 to 1. A value beyond an end lies on it.
    fn place(&self, value: f64) -> f64 {
        let (least, most) = (self.least(), self.ticks[self.ticks.len() - 1].0);
        let scale = |value: f64| if self.is_logarithmic { value.ln() } else { value };
        (scale(value.clamp(least, most)) - scale(least)) / (scale(most) - scale(least))
    }
}

pub(super) struct Chart {
    pub(super) title: &'static str,
    pub(super) caption: String,
    pub(super) x: ChartAxis,
    pub(super) y: ChartAxis,
    pub(super) line: Vec<ChartPoint>,
    /// The outline of a shaded area.
    pub(super) band: Vec<ChartPoint>,
    /// A dashed line.
    pub(super) guide: Vec<ChartPoint>,
    pub(super) marks: Vec<ChartPoint>,
}

impl Chart {
    pub(super) fn new(
        title: &'static str,
        caption: &str,
        x: ChartAxis,
        y: ChartAxis,
        line: impl Iterator<Item = ChartPoint>,
    ) -> Self {
        let (band, guide, marks) = Default::default();
        Self { title, caption: caption.into(), x, y, line: line.collect(), band, guide, marks }
    }

    /// The `points` of an SVG polyline.
    fn polyline(&self, points: &[ChartPoint]) -> String {
        let mut pixels: Vec<ChartPoint> = points.iter().map(|&point| self.pixel(point)).collect();
        pixels.dedup();
        pixels.iter().map(|(x, y)| format!("{x},{y} ")).collect()
    }

    /// To half a pixel, so that a curve of any number of points stays small.
    fn pixel(&self, (x, y): ChartPoint) -> ChartPoint {
        let round = |pixel: f64| (2.0 * pixel).round() / 2.0;
        (round(LEFT + self.x.place(x) * (RIGHT - LEFT)), round(BOTTOM + self.y.place(y) * (TOP - BOTTOM)))
    }
}

impl Render for Chart {
    fn render(&self) -> Markup {
        let alone = self.line.iter().filter(|_| self.line.len() == 1);
        html! {
            figure {
                h3 { (self.title) }
                svg role="img" aria-label=(self.title) viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } {
                    @for (tick, label) in &self.x.ticks {
                        @let (x, _) = self.pixel((*tick, 0.0));
                        path.grid d={ "M" (x) " " (TOP) "V" (BOTTOM) } {}
                        text x=(x) y=(BOTTOM + 18.0) { (label) }
                    }
                    @for (tick, label) in &self.y.ticks {
                        @let (_, y) = self.pixel((0.0, *tick));
                        path.grid d={ "M" (LEFT) " " (y) "H" (RIGHT) } {}
                        text.y x=(LEFT - 7.0) y=(y) { (label) }
                    }
                    text x=((LEFT + RIGHT) / 2.0) y=(HEIGHT - 6.0) { (self.x.name) }
                    text transform={ "translate(13 " ((TOP + BOTTOM) / 2.0) ") rotate(-90)" } { (self.y.name) }
                    polyline.band points=(self.polyline(&self.band)) {}
                    polyline.guide points=(self.polyline(&self.guide)) {}
                    polyline.line points=(self.polyline(&self.line)) {}
                    @for (x, y) in self.marks.iter().chain(alone).map(|&mark| self.pixel(mark)) {
                        circle cx=(x) cy=(y) r="4.5" {}
                    }
                }
                figcaption { (self.caption) }
            }
        }
    }
}
