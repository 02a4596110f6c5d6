//! The protobuf wire format, and the envelope that an API server puts around it.

/// Bytes that are not protobuf.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed protobuf")]
pub struct Malformed;

/// A field's value. What it means is up to a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// The unread fields of a message, each with its number.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

/// The message in a reply's body: after a magic number, the second field of a `runtime.Unknown`.
pub fn open_envelope(body: &[u8]) -> Result<Fields<'_>, Malformed> {
    let envelope = Fields(body.strip_prefix(b"k8s\0").ok_or(Malformed)?);
    envelope.get(2)?.ok_or(Malformed)?.bytes().map(Fields)
}

impl<'a> Value<'a> {
    pub fn bytes(self) -> Result<&'a [u8], Malformed> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(Malformed) }
    }

    pub fn number(self) -> Result<i64, Malformed> {
        if let Self::Number(number) = self { Ok(number.cast_signed()) } else { Err(Malformed) }
    }
}

impl<'a> Fields<'a> {
    /// The first field with this number.
    pub fn get(self, wanted: u64) -> Result<Option<Value<'a>>, Malformed> {
        for field in self {
            let (number, value) = field?;
            if number == wanted {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// The string or message with this number, which is empty if it is absent.
    pub fn bytes(self, number: u64) -> Result<&'a [u8], Malformed> {
        self.get(number)?.map_or(Ok(&[]), Value::bytes)
    }

    /// Takes the fields with this number from the front: a repeated field's items stand together.
    pub fn take_run(&mut self, wanted: u64) -> &'a [u8] {
        let (all, mut ahead) = (self.0, *self);
        while ahead.field().is_some_and(|(number, _)| number == wanted) {
            *self = ahead;
        }
        all.get(..all.len() - self.0.len()).unwrap_or_default()
    }

    fn field(&mut self) -> Option<(u64, Value<'a>)> {
        let key = self.varint()?;
        let length = match key & 7 {
            0 => return Some((key >> 3, Value::Number(self.varint()?))),
            1 => 8,
            2 => self.varint()?.try_into().ok()?,
            5 => 4,
            _ => return None,
        };
        Some((key >> 3, Value::Bytes(self.0.split_off(..length)?)))
    }

    fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.0.split_off_first()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Some(value);
            }
        }
        None
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<(u64, Value<'a>), Malformed>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            return None;
        }
        Some(self.field().ok_or(Malformed).inspect_err(|_| self.0 = &[]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MESSAGE: &[u8] = b"\x08\x96\x01\x12\x02hi\x12\x00\x1d1234";

    #[test]
    fn reads_each_kind_of_field() {
        let bytes = |number, bytes: &'static [u8]| Ok((number, Value::Bytes(bytes)));
        assert_eq!(
            Vec::from_iter(Fields(MESSAGE)),
            [Ok((1, Value::Number(150))), bytes(2, b"hi"), bytes(2, b""), bytes(3, b"1234")]
        );
    }

    #[test]
    fn a_cut_inside_a_field_is_an_error() {
        let whole = |length: &usize| Fields(&MESSAGE[..*length]).all(|field| field.is_ok());
        assert_eq!(Vec::from_iter((0..=MESSAGE.len()).filter(whole)), [0, 3, 7, 9, 14]);
    }
}
