//! Draws a map of which rival is best over two settings.

use collsim_experiments::results::Lead;

use super::Names;
use crate::{
    Axis, Figure, Size,
    draw::{
        Canvas, Key, Panel, Rect, Ruler, Sheet, distinct,
        marker::{Glyph, Marker},
        style::{INK, SHADE, area_colour, ink_on},
        text::Font,
    },
};

#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub(crate) x: f64,
    pub(crate) y: f64,
    /// None if no rival completed.
    pub(crate) winner: Option<String>,
    pub(crate) lead: Lead,
    pub(crate) some_failed: bool,
}

/// Each cell carries its winner's letter as well as its colour.
pub(crate) struct BestMap {
    pub(crate) title: String,
    pub(crate) note: String,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    /// In the order of the legend, which leaves out those that never win.
    pub(crate) rivals: Vec<String>,
    pub(crate) panels: Vec<(String, Vec<Cell>)>,
}

impl BestMap {
    pub(crate) fn draw(&self, size: Size) -> Figure {
        let cells = || self.panels.iter().flat_map(|(_, cells)| cells);
        let (columns, rows) = (distinct(cells().map(|cell| cell.x)), distinct(cells().map(|cell| cell.y)));
        let mut winners = Names::default();
        for winner in
            self.rivals.iter().filter(|&rival| cells().any(|cell| cell.winner.as_ref() == Some(rival)))
        {
            winners.index(winner);
        }
        let key = |(index, name): (usize, &String)| {
            (Key::Lettered(area_colour(index), letter(index)), name.clone())
        };
        let mut legend: Vec<_> = winners.list.iter().enumerate().map(key).collect();
        if cells().any(|cell| cell.some_failed || cell.winner.is_none()) {
            legend.push((Key::Marker(Marker::new(Glyph::Cross, INK)), "some failed".into()));
        }
        Sheet::compose(size, &self.title, &self.note, |sheet| {
            sheet.legend(&legend);
            let frame = |(title, _): &(String, _)| {
                let mut panel =
                    Panel::new(title, Ruler::slots_at(&self.x, &columns), Ruler::slots_at(&self.y, &rows));
                panel.height =
                    Some((rows.len() as f64 * 17.0).clamp(40.0, 170.0).max(rows.len().min(30) as f64 * 9.0));
                panel
            };
            let plots = sheet.panels(self.panels.iter().map(frame).collect(), &self.x.label, &self.y.label);
            let slot = |values: &[f64], value: f64| values.partition_point(|&other| other < value) as f64;
            for (plot, (_, cells)) in plots.iter().zip(&self.panels) {
                for cell in cells {
                    let whole = plot.cell((slot(&columns, cell.x), slot(&rows, cell.y)), (1.0, 1.0));
                    let seam = (whole.width().min(whole.height()) / 8.0).min(0.7);
                    let rect = Rect::around(whole.centre(), whole.width() - seam, whole.height() - seam);
                    let winner =
                        cell.winner.as_ref().and_then(|name| winners.list.iter().position(|w| w == name));
                    draw_cell(&mut sheet.canvas, rect, cell, winner);
                }
            }
        })
    }
}

fn letter(index: usize) -> String {
    if index < 26 { char::from(b'A' + index as u8).to_string() } else { (index - 25).to_string() }
}

fn draw_cell(canvas: &mut Canvas, rect: Rect, cell: &Cell, winner: Option<usize>) {
    let colour = winner.map_or(SHADE, area_colour);
    canvas.block(rect, colour);
    let cross = Marker::new(Glyph::Cross, ink_on(colour));
    let Some(winner) = winner else {
        return Marker { radius: (rect.width().min(rect.height()) / 3.0).min(2.0), ..cross }
            .draw(canvas, rect.centre());
    };
    if cell.some_failed {
        Marker { radius: 1.1, ..cross }.draw(canvas, (rect.right - 2.2, rect.top + 2.2));
    }
    let (font, (x, y), name) = (Font::NOTE.coloured(ink_on(colour)), rect.centre(), letter(winner));
    let lead = match cell.lead {
        Lead::By(lead) => Some(format!("{lead:.*}×", usize::from(lead < 9.995) + usize::from(lead < 99.95))),
        Lead::Tie => Some("tie".to_owned()),
        _ => None,
    };
    // The widest lead decides, so that all cells of a map look alike.
    let widest = font.width("8.88×");
    match lead.filter(|lead| font.width(lead).max(widest) + 1.0 <= rect.width()) {
        Some(lead) if rect.height() >= 2.0 * font.size + 1.5 => {
            canvas.text_centred((x, y - 3.2), &name, Font { bold: true, ..font });
            canvas.text_centred((x, y + 3.2), &lead, font);
        }
        Some(lead) if rect.height() >= font.size && rect.width() >= font.width(&lead).max(widest) + 16.0 => {
            canvas.text_centred((x, y), &format!("{name} {lead}"), font);
        }
        _ if rect.height() >= font.size && rect.width() >= font.width(&name) + 0.5 => {
            canvas.text_centred((x, y), &name, font)
        }
        _ => {}
    }
}
