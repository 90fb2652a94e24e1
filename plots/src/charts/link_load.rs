//! The busiest links by name, and how the load spreads over all of them.

use crate::{
    Figure, Size, Unit,
    draw::{Panel, Rect, Ruler, Sheet, Spot, style::area_colour, text::Font},
};

const MOST_NAMED: usize = 10;
/// The profile of all links is drawn from at most this many of them.
const MOST_SAMPLES: usize = 500;
const PROFILE_HEIGHT: f64 = 55.0;

pub(crate) struct LinkLoad {
    pub(crate) note: String,
    /// The name and load of each link, the busiest first.
    pub(crate) links: Vec<(String, f64)>,
}

impl LinkLoad {
    pub(crate) fn draw(&self, size: Size) -> Figure {
        let peak = self.links.first().map_or(0.0, |link| link.1);
        Sheet::compose(size, "Link load", &self.note, |sheet| {
            if self.links.len() > MOST_NAMED {
                sheet.leaving(PROFILE_HEIGHT + 45.0, |sheet| self.draw_busiest(sheet, peak));
                self.draw_profile(sheet, peak);
            } else {
                self.draw_busiest(sheet, peak);
            }
        })
    }

    fn draw_busiest(&self, sheet: &mut Sheet, peak: f64) {
        let named = &self.links[..self.links.len().min(MOST_NAMED)];
        let names = Ruler::slots(named.iter().map(|link| link.0.clone()).collect(), false).reversed();
        let mut panel = Panel::new("", Ruler::spanning(Unit::Share, 0.0, 1.3 * peak), names);
        panel.height = Some(named.len().max(2) as f64 * 10.0);
        let plot = &sheet.panels(vec![panel], "Share of the link's capacity during the run", "")[0];
        for (row, (_, load)) in named.iter().enumerate() {
            let bar = Rect::between(plot.at(0.0, row as f64 - 0.35), plot.at(*load, row as f64 + 0.35));
            sheet.canvas.block(bar, area_colour(0));
            sheet.canvas.text_from((bar.right + 2.0, bar.centre().1), &Unit::Share.write(*load), Font::NOTE);
        }
    }

    fn draw_profile(&self, sheet: &mut Sheet, peak: f64) {
        let count = self.links.len();
        let x = Ruler::spanning(Unit::Count, 0.0, count as f64);
        let mut panel = Panel::new("", x, Ruler::spanning(Unit::Share, 0.0, 1.05 * peak));
        panel.height = Some(PROFILE_HEIGHT);
        let plot = &sheet.panels(vec![panel], "Links in use, the busiest first", "Load")[0];
        let stride = count.div_ceil(MOST_SAMPLES);
        let step =
            |first: usize| [first, count.min(first + stride)].map(|x| plot.at(x as f64, self.links[first].1));
        let mut outline: Vec<Spot> = (0..count).step_by(stride).flat_map(step).collect();
        outline.extend([plot.at(count as f64, 0.0), plot.at(0.0, 0.0)]);
        sheet.canvas.polygon(outline, area_colour(0), 1.0);
    }
}
