//! Embeds the font as CSS in SVG files and pages.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::text::font_files;

/// Rules that embed both faces, cut down to the characters of `text`.
pub(crate) fn font_faces(text: &str) -> String {
    let mut used = BTreeSet::from([' ']);
    used.extend(text.chars());
    let face = |(file, weight)| {
        let file = modernised(file);
        let font = font_subset::Font::opentype(&file).expect("the built-in font is valid");
        let known = used.iter().copied().filter(|&character| font.contains_char(character)).collect();
        let subset = font.subset(&known).expect("the built-in font is valid").to_opentype();
        format!(
            "@font-face{{font-family:'DejaVu Sans';font-weight:{weight};src:url(data:font/ttf;base64,{})}}\n",
            BASE64_STANDARD.encode(subset)
        )
    };
    font_files().into_iter().zip(["normal", "bold"]).map(face).collect()
}

/// The subsetter accepts only today's form of two tables that DejaVu has in an older one.
fn modernised(file: &[u8]) -> Vec<u8> {
    let mut font = file.to_vec();
    amend(&mut font, b"OS/2", |table| {
        // Version 2 adds the heights of x and of capitals, default and break characters, and a context length.
        table[1] = 2;
        table.extend([1120, 1493, 0, 32, 1].into_iter().flat_map(u16::to_be_bytes));
    });
    amend(&mut font, b"head", |table| {
        // The file's checksum is left out of the table's own, and the direction hint is now always 2.
        table[8..12].fill(0);
        table[49] = 2;
    });
    font
}

/// Appends a changed copy of a table, and points the font's directory at it.
fn amend(font: &mut Vec<u8>, tag: &[u8], change: impl Fn(&mut Vec<u8>)) {
    const DIRECTORY: usize = 12;
    const ENTRY: usize = 16;
    let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u32::from(byte));
    let index = font[DIRECTORY..].chunks(ENTRY).position(|entry| entry.starts_with(tag));
    let entry = DIRECTORY + ENTRY * index.expect("the built-in font is valid");
    let [offset, length] = [8, 12].map(|field| word(&font[entry + field..][..4]) as usize);
    let mut table = font[offset..offset + length].to_vec();
    change(&mut table);
    let length = table.len();
    table.resize(length.next_multiple_of(4), 0);
    font.resize(font.len().next_multiple_of(4), 0);
    let fields = [table.chunks(4).map(word).fold(0, u32::wrapping_add), font.len() as u32, length as u32];
    font[entry + 4..entry + ENTRY].copy_from_slice(fields.map(u32::to_be_bytes).as_flattened());
    font.extend(table);
}
