//! A serde deserializer over a protobuf value and its type.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error as _, IntoDeserializer, MapAccess, Visitor};

use super::schema::{Field, Type};
use crate::api::wire::{Fields, Malformed, Value};
use crate::json::as_text;

impl From<Malformed> for Error {
    fn from(cause: Malformed) -> Self {
        Self::custom(cause)
    }
}

/// A value and its type. The value of a list or a map is the run of its fields.
#[derive(Clone, Copy)]
pub struct Node<'a>(pub Type, pub Value<'a>);

impl<'de> Deserializer<'de> for Node<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Self(of_type, value) = self;
        let fields = || value.bytes().map(Fields);
        // A run holds only whole fields.
        let run = || fields().map(|run| run.flatten().map(|(_, item)| item));
        match of_type {
            Type::Bool => visitor.visit_bool(value.number()? != 0),
            Type::Int => visitor.visit_i64(value.number()?),
            Type::Text | Type::TextOrEmpty => visitor.visit_str(&text(value)?),
            Type::Time => {
                let seconds = fields()?.get(1)?.map_or(Ok(0), Value::number)?;
                let time = Timestamp::from_second(seconds).map_err(Error::custom)?;
                visitor.visit_string(time.to_string())
            }
            Type::Inside(number, inner) => {
                Node(*inner, Value::Bytes(fields()?.bytes(number)?)).deserialize_any(visitor)
            }
            Type::List(item) => {
                visitor.visit_seq(SeqDeserializer::new(run()?.map(|value| Node(*item, value))))
            }
            Type::Map(item) => {
                let [key, item] = [Type::Inside(1, &Type::Text), Type::Inside(2, item)];
                let entries = run()?.map(|entry| (Node(key, entry), Node(item, entry)));
                visitor.visit_map(MapDeserializer::new(entries))
            }
            Type::Message(schema) | Type::Inline(schema) => visitor.visit_map(Members {
                inside: (schema, fields()?),
                around: None,
                value: None,
            }),
        }
    }

    /// What is null in JSON is absent here.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(text(self.1)?.into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier
    }
}

impl<'de> IntoDeserializer<'de, Error> for Node<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Go's strings need not be UTF-8. The server mends them in the same way when it writes JSON.
fn text(value: Value<'_>) -> Result<Cow<'_, str>, Malformed> {
    value.bytes().map(as_text)
}

/// The members of the JSON object that a message stands for.
struct Members<'a> {
    inside: (&'static [Field], Fields<'a>),
    /// Where to go on after an inline message.
    around: Option<(&'static [Field], Fields<'a>)>,
    value: Option<Node<'a>>,
}

impl<'a> Members<'a> {
    fn next(&mut self) -> Result<Option<(&'static str, Node<'a>)>, Malformed> {
        loop {
            let (schema, fields) = &mut self.inside;
            let from_here = *fields;
            let Some((number, value)) = fields.next().transpose()? else {
                let Some(around) = self.around.take() else { return Ok(None) };
                self.inside = around;
                continue;
            };
            let Some(&(_, name, of_type)) = schema.iter().find(|field| field.0 == number) else {
                continue;
            };
            match of_type {
                // Go writes out the zero values that it leaves out of JSON.
                Type::Text | Type::Time if value == Value::Bytes(&[]) => {}
                Type::Inline(inner) => {
                    let inner = (inner, Fields(value.bytes()?));
                    self.around = Some(std::mem::replace(&mut self.inside, inner));
                }
                Type::List(_) | Type::Map(_) => {
                    *fields = from_here;
                    return Ok(Some((name, Node(of_type, Value::Bytes(fields.take_run(number))))));
                }
                _ => return Ok(Some((name, Node(of_type, value)))),
            }
        }
    }
}

impl<'de> MapAccess<'de> for Members<'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        key: K,
    ) -> Result<Option<K::Value>, Error> {
        let Some((name, value)) = self.next()? else { return Ok(None) };
        self.value = Some(value);
        key.deserialize(name.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, value: V) -> Result<V::Value, Error> {
        value.deserialize(self.value.take().ok_or(Malformed)?)
    }
}
