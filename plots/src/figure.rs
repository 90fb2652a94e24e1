//! A finished figure, and the sizes and formats that it comes in.

use std::{io, path::Path, str::FromStr};

use collsim_sim_core::{InputError, excerpt};
use krilla_svg::{SurfaceExt, SvgSettings};
use resvg::tiny_skia::{Pixmap, Transform};

use crate::draw::{Canvas, font_faces, text};
use collsim_experiments::write_whole;

const POINTS_PER_INCH: f64 = 72.0;

/// Where a figure will stand. It has that physical width, so it needs no scaling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Size {
    /// 3.33 in wide, with 7 pt text.
    OneColumn,
    /// 7 in wide, with 7 pt text.
    #[default]
    TwoColumn,
    /// 13.33 by 7.5 in, with 14 pt text.
    Slide,
    /// A width and a height in points, with 7 pt text. It is written in inches, as `3.33x2in`.
    Exactly(u16, u16),
}

impl Size {
    const NAMED: [(&str, Self); 3] =
        [("one-column", Self::OneColumn), ("two-column", Self::TwoColumn), ("slide", Self::Slide)];

    /// The physical width in points.
    pub(crate) fn width(self) -> f64 {
        match self {
            Self::OneColumn => 240.0,
            Self::TwoColumn => 504.0,
            Self::Slide => 960.0,
            Self::Exactly(width, _) => width.into(),
        }
    }

    fn dots_per_inch(self) -> f64 {
        if self == Self::Slide { 144.0 } else { 300.0 }
    }
}

impl FromStr for Size {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        if let Some((width, height)) = text.split_once('x') {
            let points = |inches: &str, least: f64| {
                let inches = inches.trim().trim_end_matches("in").trim().parse::<f64>().ok()?;
                (least..=20.0).contains(&inches).then(|| (inches * POINTS_PER_INCH).round() as u16)
            };
            let size = points(width, 2.0)
                .zip(points(height, 1.0))
                .map(|(width, height)| Self::Exactly(width, height));
            let error = InputError::new(format!("`{}` is no size of a figure", excerpt(text)));
            return size.ok_or(error.fix("give inches from 2x1in to 20x20in, such as 3.33x2in"));
        }
        let found = Self::NAMED.iter().find(|(name, _)| *name == text.replace('_', "-"));
        found
            .map(|&(_, size)| size)
            .ok_or_else(|| InputError::unknown("figure size", text, Self::NAMED.map(|(name, _)| name)))
    }
}

/// A file format for figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Vector, with the font embedded and text that can be edited.
    Svg,
    /// 300 dots an inch for paper, 1920 by 1080 for a slide.
    Png,
    /// Vector, with the font embedded.
    Pdf,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of_path(path: &Path) -> Result<Self, InputError> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "svg" => Ok(Self::Svg),
            "png" => Ok(Self::Png),
            "pdf" => Ok(Self::Pdf),
            _ => Err(InputError::new("the name does not say which format the figure should have")
                .at(path.display())
                .fix("end it in .svg, .png or .pdf")),
        }
    }
}

/// A drawn chart.
#[derive(Clone, Debug)]
pub struct Figure {
    pub(crate) canvas: Canvas,
    pub(crate) title: String,
    pub(crate) size: Size,
}

impl Figure {
    /// The figure as SVG without its font, to stand inside a page that has the font.
    pub(crate) fn svg(&self) -> String {
        self.canvas.to_svg(self.points(), &self.title)
    }

    /// The bytes of the figure's file.
    pub fn render(&self, format: Format) -> Vec<u8> {
        match format {
            Format::Svg => {
                let svg = self.svg();
                let style = format!("</title>\n<style>\n{}</style>", font_faces(&svg));
                svg.replacen("</title>", &style, 1).into_bytes()
            }
            Format::Png => self.png(),
            Format::Pdf => self.pdf(),
        }
    }

    /// Writes the figure's file whole or not at all.
    pub fn save(&self, path: &Path, format: Format) -> io::Result<()> {
        write_whole(path, &self.render(format))
    }

    /// The physical width and height.
    fn points(&self) -> (f64, f64) {
        let width = self.size.width();
        (width, (self.canvas.height * width / self.canvas.width).round())
    }

    pub(crate) fn layers(&self) -> impl Iterator<Item = usvg::Tree> {
        let mut options = usvg::Options::default();
        for font in text::font_files() {
            options.fontdb_mut().load_font_data(font.to_vec());
        }
        let layers = self.canvas.to_svg_layers(self.points());
        layers.map(move |svg| usvg::Tree::from_str(&svg, &options).expect("our own SVG is well formed"))
    }

    fn png(&self) -> Vec<u8> {
        let ((width, height), density) = (self.points(), self.size.dots_per_inch());
        let dots = |points: f64| (points / POINTS_PER_INCH * density).round() as u32;
        let mut pixels = Pixmap::new(dots(width), dots(height)).expect("a figure has an area");
        pixels.fill(resvg::tiny_skia::Color::WHITE);
        for layer in self.layers() {
            let scale = dots(width) as f32 / layer.size().width();
            resvg::render(&layer, Transform::from_scale(scale, scale), &mut pixels.as_mut());
        }
        encode_png(&pixels, density).expect("encoding into memory cannot fail")
    }

    fn pdf(&self) -> Vec<u8> {
        let (width, height) = self.points();
        let size = krilla::geom::Size::from_wh(width as f32, height as f32).expect("a figure has an area");
        let mut document = krilla::Document::new();
        let mut page = document.start_page_with(krilla::page::PageSettings::new(size));
        let mut surface = page.surface();
        for layer in self.layers() {
            surface.draw_svg(&layer, size, SvgSettings::default());
        }
        surface.finish();
        page.finish();
        document.finish().expect("the built-in font can be embedded")
    }
}

/// The density goes into the file, so that LaTeX and word processors place it at its true size.
fn encode_png(pixels: &Pixmap, dots_per_inch: f64) -> Result<Vec<u8>, png::EncodingError> {
    let per_metre = (dots_per_inch / 0.0254).round() as u32;
    let opaque: Vec<u8> = pixels.pixels().iter().flat_map(|p| [p.red(), p.green(), p.blue()]).collect();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, pixels.width(), pixels.height());
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_pixel_dims(Some(png::PixelDimensions {
        xppu: per_metre,
        yppu: per_metre,
        unit: png::Unit::Meter,
    }));
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&opaque)?;
    writer.finish()?;
    Ok(bytes)
}
