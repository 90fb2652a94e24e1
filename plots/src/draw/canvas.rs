//! Collects the shapes of a figure, and paints them with plotters.

use plotters::{
    coord::Shift,
    element::DashedPathElement,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::{
    style::{PAPER, Pen},
    text::{Font, escape, printable},
};

/// plotters places things on whole units, so a point is many of them.
const UNITS_PER_POINT: f64 = 20.0;

pub(crate) type Spot = (f64, f64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rect {
    pub(crate) left: f64,
    pub(crate) top: f64,
    pub(crate) right: f64,
    pub(crate) bottom: f64,
}

impl Rect {
    pub(crate) fn sized((left, top): Spot, width: f64, height: f64) -> Self {
        Self { left, top, right: left + width, bottom: top + height }
    }

    pub(crate) fn around((x, y): Spot, width: f64, height: f64) -> Self {
        Self::sized((x - width / 2.0, y - height / 2.0), width, height)
    }

    pub(crate) fn between(a: Spot, b: Spot) -> Self {
        Self { left: a.0.min(b.0), top: a.1.min(b.1), right: a.0.max(b.0), bottom: a.1.max(b.1) }
    }

    pub(crate) fn width(self) -> f64 {
        self.right - self.left
    }

    pub(crate) fn height(self) -> f64 {
        self.bottom - self.top
    }

    pub(crate) fn centre(self) -> Spot {
        ((self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0)
    }

    pub(crate) fn corners(self) -> Vec<Spot> {
        vec![
            (self.left, self.top),
            (self.right, self.top),
            (self.right, self.bottom),
            (self.left, self.bottom),
        ]
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Line(Vec<Spot>, Pen),
    Polygon(Vec<Spot>, RGBAColor),
    Block(Rect, RGBColor),
    Circle { centre: Spot, radius: f64, pen: Pen, filled: bool },
    Text { text: String, bounds: Rect, font: Font, align: Align },
}

/// The part of a text that stays in place if a viewer's font has other widths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Align {
    Left,
    Centre,
    Right,
    /// Centred, and read from the bottom up.
    Upright,
}

#[derive(Clone, Debug)]
pub(crate) struct Canvas {
    pub(crate) width: f64,
    pub(crate) height: f64,
    pub(crate) shapes: Vec<Shape>,
}

impl Canvas {
    pub(crate) fn line(&mut self, through: impl Into<Vec<Spot>>, pen: Pen) {
        self.shapes.push(Shape::Line(through.into(), pen));
    }

    pub(crate) fn outline(&mut self, mut corners: Vec<Spot>, pen: Pen) {
        corners.extend_from_within(..2);
        self.line(corners, pen);
    }

    pub(crate) fn polygon(&mut self, corners: Vec<Spot>, colour: RGBColor, opacity: f64) {
        self.shapes.push(Shape::Polygon(corners, colour.mix(opacity)));
    }

    pub(crate) fn block(&mut self, rect: Rect, colour: RGBColor) {
        self.shapes.push(Shape::Block(rect, colour));
    }

    pub(crate) fn circle(&mut self, centre: Spot, radius: f64, pen: Pen, filled: bool) {
        self.shapes.push(Shape::Circle { centre, radius, pen, filled });
    }

    /// A line whose last stretch ends in a head of length `head`.
    pub(crate) fn arrow(&mut self, through: impl Into<Vec<Spot>>, pen: Pen, head: f64) {
        let mut through = through.into();
        let [.., from, tip] = through[..] else { return };
        let length = libm::hypot(tip.0 - from.0, tip.1 - from.1);
        if length > head {
            let (dx, dy) = ((tip.0 - from.0) * head / length, (tip.1 - from.1) * head / length);
            let base = (tip.0 - dx, tip.1 - dy);
            let wing = |side: f64| (base.0 - side * dy, base.1 + side * dx);
            self.polygon(vec![tip, wing(0.36), wing(-0.36)], pen.colour, 1.0);
            through.pop();
            through.push(base);
        }
        self.line(through, pen);
    }

    /// Diagonal lines across `rect`.
    pub(crate) fn hatch(&mut self, rect: Rect, pen: Pen) {
        const PITCH: f64 = 3.5;
        for step in 1..((rect.width() + rect.height()) / PITCH).ceil() as usize {
            let reach = step as f64 * PITCH;
            let (across, down) = (reach.min(rect.width()), reach.min(rect.height()));
            let ends = [
                (rect.left + across, rect.top + reach - across),
                (rect.left + reach - down, rect.top + down),
            ];
            self.line(ends, pen);
        }
    }

    /// In all four ways to place text, `y` is the middle of the line.
    pub(crate) fn text_from(&mut self, at: Spot, text: &str, font: Font) {
        self.text(at, text, font, Align::Left);
    }

    pub(crate) fn text_centred(&mut self, at: Spot, text: &str, font: Font) {
        self.text(at, text, font, Align::Centre);
    }

    pub(crate) fn text_until(&mut self, at: Spot, text: &str, font: Font) {
        self.text(at, text, font, Align::Right);
    }

    pub(crate) fn text_upright(&mut self, at: Spot, text: &str, font: Font) {
        self.text(at, text, font, Align::Upright);
    }

    fn text(&mut self, (x, y): Spot, text: &str, font: Font, align: Align) {
        let width = font.width(text);
        let bounds = match align {
            Align::Left => Rect::around((x + width / 2.0, y), width, font.size),
            Align::Centre => Rect::around((x, y), width, font.size),
            Align::Right => Rect::around((x - width / 2.0, y), width, font.size),
            Align::Upright => Rect::around((x, y), font.size, width),
        };
        if !text.is_empty() {
            self.shapes.push(Shape::Text { text: printable(text), bounds, font, align });
        }
    }

    /// An SVG document that measures `width` by `height` points.
    pub(crate) fn to_svg(&self, points: (f64, f64), title: &str) -> String {
        self.document([&self.paper()].into_iter().chain(&self.shapes), points, title)
    }

    /// The same as documents to lay over each other, the lowest first. usvg reads at most a million elements.
    pub(crate) fn to_svg_layers(&self, points: (f64, f64)) -> impl Iterator<Item = String> {
        let layers = self.shapes.chunks(SHAPES_IN_A_LAYER).enumerate();
        layers.map(move |(layer, shapes)| {
            self.document((layer == 0).then(|| self.paper()).iter().chain(shapes), points, "")
        })
    }

    fn paper(&self) -> Shape {
        Shape::Block(Rect::sized((0.0, 0.0), self.width, self.height), PAPER)
    }

    fn document<'a>(
        &self,
        shapes: impl Iterator<Item = &'a Shape>,
        (width, height): (f64, f64),
        title: &str,
    ) -> String {
        let (across, down) = (units(self.width), units(self.height));
        let mut painted = String::new();
        {
            let area =
                SVGBackend::with_string(&mut painted, (across as u32, down as u32)).into_drawing_area();
            for shape in shapes {
                paint(&area, shape).expect("painting into memory cannot fail");
            }
        }
        // plotters' own opening tag has no physical size. Texts hold no bare quote, so only attributes match.
        let body = painted.split_once('\n').map_or("", |(_, body)| body);
        let body = body.replace(" opacity=\"1\"", "").replace(" stroke=\"none\"", "");
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}pt\" height=\"{height}pt\" \
             viewBox=\"0 0 {across} {down}\" stroke-linejoin=\"round\" role=\"img\">\n<title>{}</title>\n{body}",
            escape(title)
        )
    }
}

fn units(points: f64) -> i32 {
    (points * UNITS_PER_POINT).round() as i32
}

/// A longer line is drawn solid, since each dash is an element.
const MOST_DASHES: f64 = 800.0;
const SHAPES_IN_A_LAYER: usize = 1000;

fn length(spots: &[Spot]) -> f64 {
    spots.windows(2).map(|pair| libm::hypot(pair[1].0 - pair[0].0, pair[1].1 - pair[0].1)).sum()
}

fn paint(
    area: &DrawingArea<SVGBackend, Shift>,
    shape: &Shape,
) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
    let place = |(x, y): Spot| (units(x), units(y));
    let path = |spots: &[Spot]| spots.iter().copied().map(place).collect::<Vec<_>>();
    let stroke = |pen: &Pen| pen.colour.stroke_width(units(pen.width) as u32);
    match shape {
        Shape::Line(spots, pen) => {
            match pen.dash.filter(|(dash, gap)| length(spots) <= MOST_DASHES * (dash + gap)) {
                Some((dash, gap)) => {
                    area.draw(&DashedPathElement::new(path(spots), units(dash), units(gap), stroke(pen)))
                }
                None => area.draw(&PathElement::new(path(spots), stroke(pen))),
            }
        }
        Shape::Polygon(spots, colour) => area.draw(&Polygon::new(path(spots), colour.filled())),
        Shape::Block(rect, colour) => {
            let corners = [place((rect.left, rect.top)), place((rect.right, rect.bottom))];
            area.draw(&Rectangle::new(corners, colour.filled()))
        }
        Shape::Circle { centre, radius, pen, filled } => area.draw(&Circle::new(
            place(*centre),
            units(*radius),
            ShapeStyle { filled: *filled, ..stroke(pen) },
        )),
        Shape::Text { text, bounds, font, align } => {
            // The backend divides sizes by 1.24, and hangs a baseline 0.76 em below a top anchor.
            let face = font.described((font.size * UNITS_PER_POINT).round() * 1.24);
            let ((x, y), rise) = (bounds.centre(), 0.41 * font.size);
            let (anchor, side, face) = match align {
                Align::Left => ((bounds.left, y - rise), HPos::Left, face),
                Align::Centre => ((x, y - rise), HPos::Center, face),
                Align::Right => ((bounds.right, y - rise), HPos::Right, face),
                Align::Upright => ((x - rise, y), HPos::Center, face.transform(FontTransform::Rotate270)),
            };
            area.draw_text(text, &face.color(&font.colour).pos(Pos::new(side, VPos::Top)), place(anchor))
        }
    }
}
