//! Reads Rust types from a tree. Unlike serde_json's reader, it keeps numbers exact and says which key is at fault.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use crate::error::Invalid;
use crate::node::Node;
use crate::tree::Kind;

/// The name under which a `Value` asks this reader for a node's own text.
pub(crate) const VERBATIM: &str = "$json::Value";

/// Reads a node as a Rust type. Where text is wanted, a number is taken as it was written, so that `id: 7` works.
pub fn from_node<'a, T: Deserialize<'a>>(node: Node<'a>) -> Result<T, Invalid> {
    T::deserialize(Reader(node))
}

struct Reader<'a>(Node<'a>);

/// A schema's `integer` takes `15.0`, so an integer field must too.
macro_rules! read_integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Invalid> {
            match self.0.as_number().and_then(|number| number.as_i128()) {
                Some(whole) => visit_integer(whole, visitor),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

fn visit_integer<'a, V: Visitor<'a>>(whole: i128, visitor: V) -> Result<V::Value, Invalid> {
    match (u64::try_from(whole), i64::try_from(whole)) {
        (Ok(unsigned), _) => visitor.visit_u64(unsigned),
        (_, Ok(signed)) => visitor.visit_i64(signed),
        _ => visitor.visit_i128(whole),
    }
}

impl<'a> Deserializer<'a> for Reader<'a> {
    type Error = Invalid;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Invalid> {
        let node = self.0;
        match node.kind() {
            Kind::Null => visitor.visit_unit(),
            Kind::Bool => visitor.visit_bool(node.as_bool() == Some(true)),
            Kind::String => visitor.visit_borrowed_str(node.scalar_text()),
            Kind::Array => visitor.visit_seq(Children {
                parent: node,
                next: 0,
            }),
            Kind::Object => visitor.visit_map(Children {
                parent: node,
                next: 0,
            }),
            Kind::Number => match node.scalar_text().parse() {
                Ok(whole) => visit_integer(whole, visitor),
                Err(_) => visitor.visit_f64(crate::number::Number(node.scalar_text()).as_f64()),
            },
        }
    }

    read_integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    read_integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);

    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.0.as_number() {
            Some(number) => visitor.visit_f64(number.as_f64()),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.0.as_number() {
            Some(number) => visitor.visit_borrowed_str(number.as_str()),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Invalid> {
        if self.0.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        if name == VERBATIM {
            visitor.visit_str(self.0.source())
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    /// Only from an object: serde would also fill a struct's fields from a list, by position.
    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        match self.0.kind() {
            Kind::Array => Err(de::Error::invalid_type(de::Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        match self.0.kind() {
            Kind::String => visitor.visit_enum(BorrowedStrDeserializer::new(self.0.scalar_text())),
            Kind::Object if self.0.child_count() == 1 => {
                visitor.visit_enum(de::value::MapAccessDeserializer::new(Children {
                    parent: self.0,
                    next: 0,
                }))
            }
            _ => Err(de::Error::unknown_variant(&self.0.preview(), variants)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Invalid> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>> bool f32 char str bytes byte_buf unit unit_struct seq tuple tuple_struct map identifier
    }
}

struct Children<'a> {
    parent: Node<'a>,
    next: usize,
}

impl<'a> de::SeqAccess<'a> for Children<'a> {
    type Error = Invalid;

    fn next_element_seed<T: DeserializeSeed<'a>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Invalid> {
        let position = self.next;
        self.next += 1;
        let item = self
            .parent
            .child(position)
            .map(|item| seed.deserialize(Reader(item)));
        item.transpose().map_err(|error| error.within(position))
    }
}

impl<'a> de::MapAccess<'a> for Children<'a> {
    type Error = Invalid;

    fn next_key_seed<K: DeserializeSeed<'a>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Invalid> {
        let Some(key) = self.parent.child(self.next).map(Node::key) else {
            return Ok(None);
        };
        seed.deserialize(KeyReader(key))
            .map(Some)
            .map_err(|error| error.within(key))
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value, Invalid> {
        let member = self
            .parent
            .child(self.next)
            .ok_or_else(|| Invalid::new("a value was read without its key"))?;
        self.next += 1;
        seed.deserialize(Reader(member))
            .map_err(|error| error.within(member.key()))
    }
}

/// Reads an object's key, which a map may want as an integer, an enum or a newtype.
struct KeyReader<'a>(&'a str);

macro_rules! read_integer_keys {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Invalid> {
            visit_integer(self.0.parse().map_err(Invalid::new)?, visitor)
        }
    )*};
}

impl<'a> Deserializer<'a> for KeyReader<'a> {
    type Error = Invalid;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Invalid> {
        visitor.visit_borrowed_str(self.0)
    }

    read_integer_keys!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    read_integer_keys!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>> bool f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct map
        struct identifier ignored_any
    }
}

/// For serde's `deserialize_with`: reads a key that is there, so that `null` is a value like any other.
pub fn present<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
