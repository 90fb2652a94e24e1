//! Draws a matrix of how much each rank sends to each other.

use crate::{
    Figure, Size, Unit,
    draw::{
        Key, Panel, Rect, Ruler, Sheet, distinct,
        style::{PAPER, Pen, ramp},
        text::Font,
    },
};

const MOST_BINS: u32 = 64;
const SHADES: usize = 32;

/// A heat map over pairs of ranks. Beyond 64 ranks, a cell sums a block of them.
pub(crate) struct Matrix {
    title: String,
    unit: Unit,
    ranks_per_bin: u32,
    bins: usize,
    /// A row for each sender.
    sums: Vec<f64>,
}

impl Matrix {
    pub(crate) fn new(title: String, unit: Unit, ranks: u32) -> Self {
        let ranks_per_bin = Self::ranks_per_bin(ranks);
        let bins = ranks.div_ceil(ranks_per_bin).max(1) as usize;
        Self { title, unit, ranks_per_bin, bins, sums: vec![0.0; bins * bins] }
    }

    pub(crate) fn ranks_per_bin(ranks: u32) -> u32 {
        ranks.div_ceil(MOST_BINS).next_power_of_two()
    }

    pub(crate) fn add(&mut self, from: u32, to: u32, amount: f64) {
        let bin = |rank: u32| (rank / self.ranks_per_bin) as usize;
        let index = bin(from) * self.bins + bin(to);
        self.sums[index] += amount;
    }

    pub(crate) fn draw(&self, size: Size) -> Figure {
        let amounts = distinct(self.sums.iter().copied().filter(|&sum| sum > 0.0));
        let (least, greatest) = (amounts.first().map_or(1.0, |v| *v), amounts.last().map_or(1.0, |v| *v));
        let shade = |amount: f64| -> Option<usize> {
            let level =
                if greatest > least { libm::log(amount / least) / libm::log(greatest / least) } else { 0.7 };
            (amount > 0.0).then(|| (level * (SHADES - 1) as f64).round() as usize)
        };
        let note = match self.ranks_per_bin {
            1 => "White: nothing sent.".to_owned(),
            block => format!("A cell sums {block} × {block} ranks. White: nothing sent."),
        };
        Sheet::compose(size, &self.title, &note, |sheet| {
            match amounts[..] {
                [] => {}
                [only] => sheet.legend(&[(Key::Area(colour(shade(only))), self.write(only))]),
                _ => self.colour_bar(sheet, least, greatest),
            }
            let firsts = (0..self.bins as u32).map(|bin| (bin * self.ranks_per_bin).to_string());
            let ruler = Ruler::slots(firsts.collect(), true);
            let mut panel = Panel::new("", ruler.clone(), ruler.reversed());
            panel.square = true;
            let plot = &sheet.panels(vec![panel], "Receiving rank", "Sending rank")[0];
            for (row, sums) in self.sums.chunks(self.bins).enumerate() {
                let mut column = 0;
                // Every run is painted, each a little over the next, so that no seam shows.
                for run in sums.chunk_by(|a, b| shade(*a) == shade(*b)) {
                    let middle = (column as f64 + (run.len() - 1) as f64 / 2.0, row as f64);
                    let cell = plot.cell(middle, (run.len() as f64, 1.0));
                    let (right, bottom) =
                        ((cell.right + 0.4).min(plot.area.right), (cell.bottom + 0.4).min(plot.area.bottom));
                    sheet.canvas.block(Rect { right, bottom, ..cell }, colour(shade(run[0])));
                    column += run.len();
                }
            }
            sheet.canvas.outline(plot.area.corners(), Pen::AXIS);
        })
    }

    fn write(&self, amount: f64) -> String {
        let noun = if self.unit != Unit::Count {
            ""
        } else if amount == 1.0 {
            " message"
        } else {
            " messages"
        };
        format!("{}{noun}", self.unit.write(amount))
    }

    fn colour_bar(&self, sheet: &mut Sheet, least: f64, greatest: f64) {
        const STEP: f64 = 2.4;
        let (y, low) = (sheet.cursor + 4.5, self.write(least));
        sheet.canvas.text_from((sheet.left, y), &low, Font::TICK);
        let left = sheet.left + Font::TICK.width(&low) + 3.0;
        for shade in 0..SHADES {
            let rect = Rect::sized((left + shade as f64 * STEP, y - 3.0), STEP + 0.4, 6.0);
            sheet.canvas.block(rect, colour(Some(shade)));
        }
        let high = format!("{} (log scale)", self.write(greatest));
        sheet.canvas.text_from((left + SHADES as f64 * STEP + 3.4, y), &high, Font::TICK);
        sheet.cursor += 10.0;
    }
}

fn colour(shade: Option<usize>) -> plotters::style::RGBColor {
    shade.map_or(PAPER, |shade| ramp(shade as f64 / (SHADES - 1) as f64))
}
