//! Why JSON does not fit a type, said without any of its data.
//!
//! The errors of `serde_json` are text that quotes values, keys and unknown variants, and a type's
//! own message may quote anything. So a decoding that has failed is repeated here, with an error
//! type that keeps only what comes from the program.

use std::{any::type_name, fmt};

use serde::{
    de::{
        self, DeserializeOwned, DeserializeSeed, Deserializer, Expected, MapAccess, SeqAccess,
        Unexpected, Visitor,
    },
    forward_to_deserialize_any,
};
use serde_json::{Value, map};

use super::path::{Path, Step};

/// Says where and how `value` differs from a `T`.
pub(super) fn explain<T: DeserializeOwned>(value: &Value) -> String {
    let mismatch = T::deserialize(Probe::of(value)).err().unwrap_or_default();
    mismatch.expecting::<T>().to_string()
}

#[derive(Debug, Default)]
struct Mismatch {
    path: Path,
    /// This is `None` if a type gave a message of its own, until that type is known.
    reason: Option<String>,
}

impl Mismatch {
    fn new(reason: String) -> Self {
        Self {
            path: Path::default(),
            reason: Some(reason),
        }
    }

    fn inside(mut self, step: Option<Step>) -> Self {
        step.into_iter().for_each(|step| self.path.prepend(step));
        self
    }

    fn expecting<T>(mut self) -> Self {
        self.reason.get_or_insert_with(|| match type_name::<T>() {
            // The types that `serde` derives, as for `deserialize_with`, mean nothing to a user.
            name if name.contains("::__") => "the value is not valid".to_owned(),
            name => format!("expected a valid `{name}`"),
        });
        self
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path.locate(self.reason.as_deref().unwrap_or_default()))
    }
}

impl std::error::Error for Mismatch {}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::default()
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "null",
            Unexpected::Bool(_) => "a boolean",
            Unexpected::Signed(_) | Unexpected::Unsigned(_) => "an integer",
            Unexpected::Float(_) => "a floating-point number",
            Unexpected::Char(_) | Unexpected::Str(_) | Unexpected::UnitVariant => "a string",
            Unexpected::Seq => "an array",
            Unexpected::Map => "an object",
            _ => "another type",
        };
        Self::new(format!("expected {expected}, but found {found}"))
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::new(format!("invalid value, expected {expected}"))
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        Self::new(format!("invalid length {length}, expected {expected}"))
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self::new(format!("unknown variant, expected one of {expected:?}"))
    }

    fn unknown_field(_: &str, expected: &'static [&'static str]) -> Self {
        Self::new(format!("unknown field, expected one of {expected:?}"))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("missing field `{field}`"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::new(format!("duplicate field `{field}`"))
    }
}

/// Offers a value to a type in the ways that `serde_json` does.
#[derive(Clone, Copy)]
struct Probe<'a> {
    value: &'a Value,
    /// The value is an object's key, whose text may spell a number or a boolean.
    is_key: bool,
}

impl<'a> Probe<'a> {
    fn of(value: &'a Value) -> Self {
        Self {
            value,
            is_key: false,
        }
    }

    /// Decodes a part of an array or an object, which `step` leads to.
    fn part<'de, S: DeserializeSeed<'de>>(
        self,
        seed: S,
        step: Option<Step>,
    ) -> Result<S::Value, Mismatch> {
        let part = seed.deserialize(self);
        part.map_err(|mismatch| mismatch.expecting::<S::Value>().inside(step))
    }

    fn scalar<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        let key = self.value.as_str().filter(|_| self.is_key);
        let spelled: Option<Value> = key.and_then(|key| key.parse().ok());
        Probe::of(spelled.as_ref().unwrap_or(self.value)).deserialize_any(visitor)
    }
}

macro_rules! scalars {
    ($($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            self.scalar(visitor)
        }
    )+};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(number), _) => visitor.visit_u64(number),
                (_, Some(number)) => visitor.visit_i64(number),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => {
                let mut array = Array { items, read: 0 };
                let value = visitor.visit_seq(&mut array)?;
                let (found, read) = (items.len(), array.read);
                let surplus = || format!("invalid length {found}, expected {read} items");
                (found == read)
                    .then_some(value)
                    .ok_or_else(|| Mismatch::new(surplus()))
            }
            Value::Object(entries) => visitor.visit_map(Object::new(entries, &[])),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        // Only `serde_json` can make a `RawValue`, which asks for itself by such a name.
        if name.starts_with("$serde_json") {
            let raw = self.value.clone().deserialize_newtype_struct(name, visitor);
            return raw.map_err(de::Error::custom);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match self.value {
            Value::Object(entries) => visitor.visit_map(Object::new(entries, fields)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match self.value {
            Value::String(name) => visitor.visit_enum(de::value::StrDeserializer::new(name)),
            Value::Object(entries) if entries.len() == 1 => {
                visitor.visit_enum(Object::new(entries, variants))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    scalars! {
        deserialize_bool deserialize_f32 deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map identifier
        ignored_any
    }
}

struct Array<'a> {
    items: &'a [Value],
    read: usize,
}

impl<'de> SeqAccess<'de> for Array<'_> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mismatch> {
        let (index, item) = (self.read, self.items.get(self.read));
        self.read += usize::from(item.is_some());
        item.map(|item| Probe::of(item).part(seed, Some(Step::Index(index))))
            .transpose()
    }
}

struct Object<'a> {
    entries: map::Iter<'a>,
    /// The keys that the type itself names. Any other key is data.
    names: &'static [&'static str],
    /// The value whose key was read last, and the step to it.
    next: (&'a Value, Step),
}

impl<'a> Object<'a> {
    fn new(entries: &'a map::Map<String, Value>, names: &'static [&'static str]) -> Self {
        Self {
            entries: entries.iter(),
            names,
            next: (&Value::Null, Step::Key),
        }
    }
}

impl<'de> MapAccess<'de> for Object<'_> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mismatch> {
        let Some((key, value)) = self.entries.next() else {
            return Ok(None);
        };
        let name = self.names.iter().find(|&name| name == key);
        self.next = (value, name.map_or(Step::Key, |name| Step::Name(name)));
        let key = Probe {
            value: &Value::String(key.clone()),
            is_key: true,
        };
        key.part(seed, None).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mismatch> {
        Probe::of(self.next.0).part(seed, Some(self.next.1))
    }
}

impl<'de> de::EnumAccess<'de> for Object<'_> {
    type Error = Mismatch;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(
        mut self,
        seed: S,
    ) -> Result<(S::Value, Self), Mismatch> {
        let variant = self.next_key_seed(seed)?.ok_or_else(Mismatch::default)?;
        Ok((variant, self))
    }
}

impl<'de> de::VariantAccess<'de> for Object<'_> {
    type Error = Mismatch;

    fn unit_variant(mut self) -> Result<(), Mismatch> {
        self.next_value()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(
        mut self,
        seed: S,
    ) -> Result<S::Value, Mismatch> {
        self.next_value_seed(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Mismatch> {
        self.struct_variant(&[], visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        let (value, step) = self.next;
        let variant = Probe::of(value).deserialize_struct("", fields, visitor);
        variant.map_err(|mismatch| mismatch.inside(Some(step)))
    }
}
