//! Defines the colours and dashes of all figures. No meaning rests on hue alone.

use plotters::style::RGBColor;

pub(crate) const INK: RGBColor = RGBColor(0x1a, 0x1a, 0x1a);
pub(crate) const MUTED: RGBColor = RGBColor(0x55, 0x55, 0x55);
pub(crate) const GRID: RGBColor = RGBColor(0xe2, 0xe2, 0xe2);
pub(crate) const SHADE: RGBColor = RGBColor(0xf1, 0xf1, 0xf1);
pub(crate) const PAPER: RGBColor = RGBColor(0xff, 0xff, 0xff);
pub(crate) const ALARM: RGBColor = RGBColor(0xb2, 0x18, 0x2b);
pub(crate) const ALARM_SHADE: RGBColor = RGBColor(0xfb, 0xe3, 0xe0);

/// Okabe and Ito's colours for colour-blind readers, without the yellow that a thin line cannot carry.
const LINES: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0x22, 0x22, 0x22),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
];

/// Paul Tol's medium-contrast colours, which differ in lightness too, and then four more of his.
const AREAS: [RGBColor; 10] = [
    RGBColor(0x66, 0x99, 0xcc),
    RGBColor(0xee, 0xcc, 0x66),
    RGBColor(0x00, 0x44, 0x88),
    RGBColor(0xee, 0x99, 0xaa),
    RGBColor(0x99, 0x44, 0x55),
    RGBColor(0x99, 0x77, 0x00),
    RGBColor(0xcc, 0xee, 0xff),
    RGBColor(0x22, 0x55, 0x22),
    RGBColor(0x44, 0xbb, 0x99),
    RGBColor(0xbb, 0xbb, 0xbb),
];

pub(crate) fn area_colour(index: usize) -> RGBColor {
    AREAS[index % AREAS.len()]
}

/// `colour` at a `strength` from 0, which is white, to 1.
pub(crate) fn tint(colour: RGBColor, strength: f64) -> RGBColor {
    mix(PAPER, colour, strength)
}

fn mix(from: RGBColor, to: RGBColor, share: f64) -> RGBColor {
    let channel = |a: u8, b: u8| (f64::from(a) + (f64::from(b) - f64::from(a)) * share).round() as u8;
    RGBColor(channel(from.0, to.0), channel(from.1, to.1), channel(from.2, to.2))
}

/// From light at 0 to dark at 1.
pub(crate) fn ramp(level: f64) -> RGBColor {
    const STOPS: [RGBColor; 4] = [
        RGBColor(0xe8, 0xe4, 0x8a),
        RGBColor(0x5f, 0xbf, 0xa8),
        RGBColor(0x25, 0x70, 0xae),
        RGBColor(0x14, 0x1e, 0x5a),
    ];
    let place = level.clamp(0.0, 1.0) * 3.0;
    let below = (place as usize).min(2);
    mix(STOPS[below], STOPS[below + 1], place - below as f64)
}

/// The colour of text that can be read on `background`.
pub(crate) fn ink_on(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    if 3 * u32::from(red) + 6 * u32::from(green) + u32::from(blue) > 1300 { INK } else { PAPER }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pen {
    pub(crate) colour: RGBColor,
    pub(crate) width: f64,
    /// The lengths of a dash and of a gap.
    pub(crate) dash: Option<(f64, f64)>,
}

impl Pen {
    pub(crate) const AXIS: Self = Self::solid(INK, 0.5);
    pub(crate) const GRID: Self = Self::solid(GRID, 0.4);

    pub(crate) const fn solid(colour: RGBColor, width: f64) -> Self {
        Self { colour, width, dash: None }
    }

    pub(crate) const fn dashed(self) -> Self {
        Self { dash: Some((2.5, 1.5)), ..self }
    }

    pub(crate) fn of_series(index: usize) -> Self {
        const DASHES: [Option<(f64, f64)>; 4] = [None, Some((4.0, 1.6)), Some((1.1, 1.3)), Some((7.0, 2.0))];
        Self { colour: LINES[index % LINES.len()], width: 1.0, dash: DASHES[index % DASHES.len()] }
    }
}
