//! An XML file as a tree whose elements know their lines. No DTD is fetched.

use collsim_sim_core::InputError;
use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_predefined_entity,
    events::{BytesStart, Event},
};

const MAX_DEPTH: usize = 64;
const MAX_ELEMENTS: usize = 1 << 22;

#[derive(Debug, Default)]
pub(super) struct Element {
    pub name: String,
    pub line: usize,
    pub text: String,
    all_children: Vec<Element>,
    attributes: Vec<(String, String)>,
}

impl Element {
    pub(super) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim())
    }

    pub(super) fn children<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.all_children.iter().filter(move |child| child.name == name)
    }

    pub(super) fn child_text<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.children(name).next().map(|child| child.text.trim())
    }

    /// The elements called `name` at any depth, in the order of the file.
    pub(super) fn descendants(&self, name: &str) -> Vec<&Element> {
        let own = (self.name == name).then_some(self);
        own.into_iter().chain(self.all_children.iter().flat_map(|child| child.descendants(name))).collect()
    }

    fn from_tag(tag: &BytesStart, line: usize) -> Result<Self, quick_xml::Error> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            attributes.push((attribute.key.0.to_owned(), value.into_owned()));
        }
        Ok(Self { name: tag.name().0.to_owned(), line, attributes, ..Self::default() })
    }
}

/// The root element. Text around it, such as a pasted prompt, is passed over.
pub(super) fn parse(text: &str, origin: &str) -> Result<Element, InputError> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut open: Vec<Element> = Vec::new();
    let (mut line, mut counted_to, mut elements) = (1, 0, 0);
    loop {
        let position = (reader.buffer_position() as usize).clamp(counted_to, text.len());
        line += text.as_bytes()[counted_to..position].iter().filter(|&&byte| byte == b'\n').count();
        counted_to = position;
        let bad =
            |error: quick_xml::Error| InputError::new(format!("bad XML: {error}")).at_line(origin, line);
        match (reader.read_event().map_err(bad)?, open.last_mut()) {
            (Event::Start(tag), _) => {
                open.push(Element::from_tag(&tag, line).map_err(bad)?);
                elements += 1;
                if open.len() > MAX_DEPTH || elements > MAX_ELEMENTS {
                    let cause =
                        format!("the XML is over the limit of {MAX_DEPTH} levels or {MAX_ELEMENTS} elements");
                    return Err(InputError::new(cause).at_line(origin, line));
                }
            }
            (Event::End(_), _) => match (open.pop(), open.last_mut()) {
                (Some(closed), Some(parent)) => parent.all_children.push(closed),
                (root, _) => return Ok(root.unwrap_or_default()),
            },
            (Event::Text(text), Some(element)) if element.all_children.is_empty() => {
                element.text += &text.xml10_content()
            }
            (Event::CData(text), Some(element)) => element.text += &text.xml10_content(),
            (Event::GeneralRef(entity), Some(element)) => match entity.resolve_char_ref().map_err(bad)? {
                Some(character) => element.text.push(character),
                None => {
                    element.text += resolve_predefined_entity(&entity.xml10_content()).unwrap_or_default()
                }
            },
            (Event::Eof, Some(element)) => {
                let cause = format!("the file ends inside this <{}>", element.name);
                return Err(InputError::new(cause)
                    .fix("it is cut short: copy it again")
                    .at_line(origin, element.line));
            }
            (Event::Eof, None) => return Err(InputError::new("the XML has no element").at(origin)),
            _ => {}
        }
    }
}
