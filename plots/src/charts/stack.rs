//! Draws amounts stacked by their cause.

use crate::{
    Axis, Figure, Size,
    draw::{Canvas, Key, Panel, Plot, Rect, Ruler, Sheet, Spot, distinct, style::area_colour, text::Font},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StackShape {
    /// A bar at each value of a setting.
    Bars,
    /// Amounts that hold from one instant until the next.
    Steps,
}

/// A place on the x axis, and the amount of each layer there.
type Column = (f64, Vec<f64>);

pub(crate) struct Stack {
    pub(crate) title: String,
    pub(crate) note: String,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(crate) shape: StackShape,
    /// From the bottom up. One that is empty everywhere keeps its colour, but is not named.
    pub(crate) layers: Vec<String>,
    /// Each panel's title and columns, ascending.
    pub(crate) panels: Vec<(String, Vec<Column>)>,
}

impl Stack {
    pub(crate) fn draw(&self, size: Size) -> Figure {
        let columns = || self.panels.iter().flat_map(|(_, columns)| columns);
        let places = distinct(columns().map(|column| column.0));
        let legend: Vec<_> = (self.layers.iter().enumerate())
            .filter(|(layer, _)| columns().any(|(_, amounts)| amounts[*layer] > 0.0))
            .map(|(layer, name)| (Key::Area(area_colour(layer)), name.clone()))
            .collect();
        let tallest =
            |columns: &[Column]| columns.iter().map(|(_, amounts)| amounts.iter().sum()).fold(0.0, f64::max);
        let peak = self.panels.iter().map(|(_, columns)| tallest(columns)).fold(0.0, f64::max);
        let share = self.panels.iter().all(|(_, columns)| tallest(columns) > peak / 5.0);
        Sheet::compose(size, &self.title, &self.note, |sheet| {
            sheet.legend(&legend);
            let frame = |(title, columns): &(String, Vec<Column>)| {
                let x = match self.shape {
                    StackShape::Bars => Ruler::slots_at(&self.x, &places),
                    StackShape::Steps => {
                        Ruler::spanning(self.x.unit, 0.0, places.last().map_or(0.0, |end| *end))
                    }
                };
                let top = 1.14 * if share { peak } else { tallest(columns) };
                Panel::new(title, x, Ruler::spanning(self.y.unit, 0.0, top))
            };
            let plots = sheet.panels(self.panels.iter().map(frame).collect(), &self.x.label, &self.y.label);
            for (plot, (_, columns)) in plots.iter().zip(&self.panels) {
                match self.shape {
                    StackShape::Bars => self.draw_bars(&mut sheet.canvas, plot, columns, &places),
                    StackShape::Steps => self.draw_steps(&mut sheet.canvas, plot, columns),
                }
            }
        })
    }

    /// Totals stand above the bars if all of them fit, since a linear axis hides the small ones.
    fn draw_bars(&self, canvas: &mut Canvas, plot: &Plot, columns: &[Column], places: &[f64]) {
        let total = |(_, amounts): &Column| self.y.unit.write(amounts.iter().sum());
        let totals: Vec<String> = self.panels.iter().flat_map(|(_, columns)| columns).map(total).collect();
        let widest = Font::NOTE.widest(&totals);
        let pitch = plot.area.width() / places.len() as f64;
        let half = (0.36 * pitch).min(18.0);
        for column @ (x, amounts) in columns {
            let slot = places.partition_point(|place| place < x) as f64;
            let (middle, mut floor) = plot.at(slot, 0.0);
            let mut sum = 0.0;
            for (layer, amount) in amounts.iter().enumerate().filter(|(_, amount)| **amount > 0.0) {
                sum += amount;
                let ceiling = plot.at(slot, sum).1;
                canvas.block(
                    Rect::between((middle - half, floor), (middle + half, ceiling)),
                    area_colour(layer),
                );
                floor = ceiling;
            }
            if widest + 1.5 <= pitch {
                canvas.text_centred((middle, floor - 4.2), &total(column), Font::NOTE);
            }
        }
    }

    fn draw_steps(&self, canvas: &mut Canvas, plot: &Plot, columns: &[Column]) {
        let edge = |layers: usize| -> Vec<Spot> {
            let step =
                |pair: &[Column]| [0, 1].map(|end| plot.at(pair[end].0, pair[0].1[..layers].iter().sum()));
            let mut spots: Vec<Spot> = columns.windows(2).flat_map(step).collect();
            spots.dedup();
            spots
        };
        for layer in
            (0..self.layers.len()).filter(|&layer| columns.iter().any(|column| column.1[layer] > 0.0))
        {
            let outline = edge(layer).into_iter().chain(edge(layer + 1).into_iter().rev()).collect();
            canvas.polygon(outline, area_colour(layer), 1.0);
        }
    }
}
