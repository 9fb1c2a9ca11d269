//! Turns YAML into JSON text. A plain scalar is a number only if JSON would write it so, and a truth value only if it
//! says `true` or `false`: `007` and `no` stay text, and `1.10` keeps its digits.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, StrInput};

use crate::limits;
use crate::value::Value;
use crate::write::quote;

type Place = (usize, usize);
type Failure = (Place, String);
/// For each offset in the JSON at which a key or value starts, where it stood in the YAML.
type Marks = Vec<(usize, Place)>;

type Member = (Rc<Item>, Rc<Item>);

struct Item {
    place: Place,
    content: Content,
    /// How long the JSON is with aliases written out, and how deep.
    bytes: usize,
    depth: usize,
}

enum Content {
    Scalar { text: String, is_string: bool },
    List(Vec<Rc<Item>>),
    Map(Vec<Member>),
}

pub(super) fn to_json(text: &str) -> Result<(String, Marks), Failure> {
    let mut reader = Reader {
        events: Parser::new_from_str(text),
        anchors: HashMap::new(),
        alias_bytes: 0,
    };
    let root = reader
        .item(0)?
        .ok_or(((1, 1), "the file is empty".to_owned()))?;
    // A closing `---` starts a document that holds nothing.
    while let Some(extra) = reader.item(0)? {
        if extra.text() != Some("null") {
            return Err((
                extra.place,
                "a second YAML document starts here; a file holds one".to_owned(),
            ));
        }
    }
    let mut json = String::new();
    let mut marks = Marks::new();
    root.write(&mut json, &mut marks, false);
    Ok((json, marks))
}

struct Reader<'t> {
    events: Parser<'t, StrInput<'t>>,
    anchors: HashMap<usize, Rc<Item>>,
    alias_bytes: usize,
}

impl Reader<'_> {
    /// The next item, or `None` where a list, a map or the text ends.
    fn item(&mut self, depth: usize) -> Result<Option<Rc<Item>>, Failure> {
        let place_of = |marker: &granit_parser::Marker| (marker.line(), marker.col() + 1);
        let too_deep = |place| {
            (
                place,
                format!("nested deeper than {} levels", limits::DEPTH),
            )
        };
        while let Some(event) = self.events.next() {
            let (event, span) = event.map_err(|error| {
                (
                    place_of(error.marker()),
                    format!("not valid YAML: {}", error.info()),
                )
            })?;
            let place = place_of(&span.start);
            let (content, anchor) = match event {
                _ if depth > limits::DEPTH => return Err(too_deep(place)),
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. } => {
                    break;
                }
                Event::Alias { anchor_id, .. } => return self.alias(anchor_id, place).map(Some),
                Event::SequenceStart { anchor_id, .. } => {
                    (Content::List(self.items(depth)?), anchor_id)
                }
                Event::MappingStart { anchor_id, .. } => {
                    (Content::Map(members(&self.items(depth)?)?), anchor_id)
                }
                Event::Scalar {
                    value,
                    style,
                    anchor_id,
                    tag,
                    ..
                } => {
                    let quoted = !matches!(style, ScalarStyle::Plain { .. })
                        || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                    (scalar(&value, quoted), anchor_id)
                }
                _ => continue,
            };
            let item = Rc::new(Item::new(place, content));
            if item.depth > limits::DEPTH {
                return Err(too_deep(place));
            }
            self.anchors.insert(anchor, Rc::clone(&item));
            return Ok(Some(item));
        }
        Ok(None)
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Rc<Item>>, Failure> {
        std::iter::from_fn(|| self.item(depth + 1).transpose()).collect()
    }

    fn alias(&mut self, anchor: usize, place: Place) -> Result<Rc<Item>, Failure> {
        let item = self.anchors.get(&anchor).ok_or((
            place,
            "an alias cannot stand inside its own anchor".to_owned(),
        ))?;
        self.alias_bytes += item.bytes;
        if self.alias_bytes > limits::YAML_ALIAS_BYTES {
            return Err((
                place,
                format!(
                    "aliases add more than the limit of {} MiB",
                    limits::YAML_ALIAS_BYTES >> 20
                ),
            ));
        }
        Ok(Rc::clone(item))
    }
}

fn scalar(text: &str, quoted: bool) -> Content {
    let literal = match text {
        _ if quoted => None,
        "" | "~" | "null" | "Null" | "NULL" => Some("null"),
        "true" | "True" | "TRUE" => Some("true"),
        "false" | "False" | "FALSE" => Some("false"),
        _ if text.starts_with(|first: char| first == '-' || first.is_ascii_digit())
            && Value::parse(text).is_ok() =>
        {
            Some(text)
        }
        _ => None,
    };
    Content::Scalar {
        text: literal.unwrap_or(text).to_owned(),
        is_string: literal.is_none(),
    }
}

/// Pairs keys with values, and applies `<<` merges: a map's own keys win, then the earlier merge.
fn members(items: &[Rc<Item>]) -> Result<Vec<Member>, Failure> {
    let mut own = Vec::new();
    let mut merged = Vec::new();
    for [key, value] in items.as_chunks().0 {
        match (key.text(), &value.content) {
            (None, _) => {
                return Err((
                    key.place,
                    "a key must be text; if this is a template, put it in quotes".to_owned(),
                ));
            }
            (Some("<<"), Content::List(maps)) => merged.extend(maps),
            (Some("<<"), _) => merged.push(value),
            _ => own.push((Rc::clone(key), Rc::clone(value))),
        }
    }
    for map in merged {
        let Content::Map(more) = &map.content else {
            return Err((map.place, "'<<' merges maps only".to_owned()));
        };
        let taken: HashSet<_> = own.iter().map(|(key, _)| key.text()).collect();
        let new: Vec<_> = more
            .iter()
            .filter(|(key, _)| !taken.contains(&key.text()))
            .cloned()
            .collect();
        own.extend(new);
    }
    Ok(own)
}

impl Item {
    fn new(place: Place, content: Content) -> Self {
        let add = |(bytes, depth): (usize, usize), item: &Rc<Item>| {
            (bytes + item.bytes, depth.max(item.depth + 1))
        };
        let (bytes, depth) = match &content {
            Content::Scalar { text, .. } => (text.len() + 3, 0),
            Content::List(items) => items.iter().fold((3, 1), add),
            Content::Map(members) => members
                .iter()
                .flat_map(|(key, value)| [key, value])
                .fold((3, 1), add),
        };
        Self {
            place,
            content,
            bytes,
            depth,
        }
    }

    fn text(&self) -> Option<&str> {
        if let Content::Scalar { text, .. } = &self.content {
            Some(text)
        } else {
            None
        }
    }

    fn write(&self, json: &mut String, marks: &mut Marks, as_key: bool) {
        marks.push((json.len(), self.place));
        match &self.content {
            Content::Scalar { text, is_string } if *is_string || as_key => {
                json.push_str(&quote(text))
            }
            Content::Scalar { text, .. } => json.push_str(text),
            Content::List(items) => {
                json.push('[');
                for (position, item) in items.iter().enumerate() {
                    json.push_str(if position > 0 { "," } else { "" });
                    item.write(json, marks, false);
                }
                json.push(']');
            }
            Content::Map(members) => {
                json.push('{');
                for (position, (key, value)) in members.iter().enumerate() {
                    json.push_str(if position > 0 { "," } else { "" });
                    key.write(json, marks, true);
                    json.push(':');
                    value.write(json, marks, false);
                }
                json.push('}');
            }
        }
    }
}
