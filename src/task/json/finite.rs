//! A serializer that refuses infinity and NaN, which `serde_json` would write as `null`.

use std::{cell::RefCell, fmt::Display};

use serde::ser::{self, Serialize, Serializer};

use super::path::{Path, Step};

/// Wraps a value, a serializer or the state of a compound, and passes all else through.
pub(super) struct Finite<'a, T> {
    inner: T,
    /// The path to the value that failed, which grows as the error passes outwards.
    path: &'a RefCell<Path>,
    /// The name of the variant whose parts are being written, if any.
    variant: Option<&'static str>,
    /// How many parts have been written.
    written: usize,
}

impl<'a, T> Finite<'a, T> {
    pub(super) fn new(inner: T, path: &'a RefCell<Path>) -> Self {
        Self {
            inner,
            path,
            variant: None,
            written: 0,
        }
    }

    /// Writes a part of a compound. With no `step`, the part is known by its index.
    fn part<V, E>(
        &mut self,
        step: Option<Step>,
        value: V,
        write: impl FnOnce(&mut T, &Finite<'a, V>) -> Result<(), E>,
    ) -> Result<(), E> {
        write(&mut self.inner, &Finite::new(value, self.path)).inspect_err(|_| {
            let mut path = self.path.borrow_mut();
            path.prepend(step.unwrap_or(Step::Index(self.written)));
            self.variant
                .into_iter()
                .for_each(|name| path.prepend(Step::Name(name)));
        })?;
        self.written += 1;
        Ok(())
    }
}

impl<T: Serialize> Serialize for Finite<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(Finite::new(serializer, self.path))
    }
}

fn check<E: ser::Error>(number: f64) -> Result<(), E> {
    let refusal = || E::custom(format_args!("{number} is a number that JSON cannot hold"));
    number.is_finite().then_some(()).ok_or_else(refusal)
}

macro_rules! leaves {
    ($($method:ident($($argument:ident: $type:ty),*))+) => {$(
        fn $method(self, $($argument: $type),*) -> Result<S::Ok, S::Error> {
            self.inner.$method($($argument),*)
        }
    )+};
}

macro_rules! compounds {
    ($($state:ident = $method:ident($($argument:ident: $type:ty),*) in $variant:expr;)+) => {$(
        type $state = Finite<'a, S::$state>;

        fn $method(self, $($argument: $type),*) -> Result<Self::$state, S::Error> {
            let state = Finite::new(self.inner.$method($($argument),*)?, self.path);
            Ok(Finite { variant: $variant, ..state })
        }
    )+};
}

type Name = &'static str;

impl<'a, S: Serializer> Serializer for Finite<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    fn serialize_f32(self, number: f32) -> Result<S::Ok, S::Error> {
        check(number.into())?;
        self.inner.serialize_f32(number)
    }

    fn serialize_f64(self, number: f64) -> Result<S::Ok, S::Error> {
        check(number)?;
        self.inner.serialize_f64(number)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.inner.serialize_some(&Finite::new(value, self.path))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.inner
            .serialize_newtype_struct(name, &Finite::new(value, self.path))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: Name,
        index: u32,
        variant: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        let value = Finite::new(value, self.path);
        let written = self
            .inner
            .serialize_newtype_variant(name, index, variant, &value);
        written.inspect_err(|_| self.path.borrow_mut().prepend(Step::Name(variant)))
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.inner.collect_str(value)
    }

    leaves! {
        serialize_i8(value: i8) serialize_i16(value: i16) serialize_i32(value: i32)
        serialize_i64(value: i64) serialize_i128(value: i128)
        serialize_u8(value: u8) serialize_u16(value: u16) serialize_u32(value: u32)
        serialize_u64(value: u64) serialize_u128(value: u128)
        serialize_bool(value: bool) serialize_char(value: char) serialize_str(value: &str)
        serialize_bytes(value: &[u8]) serialize_none() serialize_unit()
        serialize_unit_struct(name: Name)
        serialize_unit_variant(name: Name, index: u32, variant: Name)
    }

    compounds! {
        SerializeSeq = serialize_seq(length: Option<usize>) in None;
        SerializeMap = serialize_map(length: Option<usize>) in None;
        SerializeTuple = serialize_tuple(length: usize) in None;
        SerializeStruct = serialize_struct(name: Name, length: usize) in None;
        SerializeTupleStruct = serialize_tuple_struct(name: Name, length: usize) in None;
        SerializeTupleVariant =
            serialize_tuple_variant(name: Name, index: u32, variant: Name, length: usize)
            in Some(variant);
        SerializeStructVariant =
            serialize_struct_variant(name: Name, index: u32, variant: Name, length: usize)
            in Some(variant);
    }
}

macro_rules! parts {
    ($($state:ident { $($method:ident($($field:ident)?) at $step:expr;)+ })+) => {$(
        impl<S: ser::$state> ser::$state for Finite<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(fn $method<T>(&mut self, $($field: Name,)? value: &T) -> Result<(), S::Error>
            where
                T: Serialize + ?Sized,
            {
                self.part($step, value, |inner, value| inner.$method($($field,)? value))
            })+

            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )+};
}

parts! {
    SerializeSeq { serialize_element() at None; }
    SerializeTuple { serialize_element() at None; }
    SerializeTupleStruct { serialize_field() at None; }
    SerializeTupleVariant { serialize_field() at None; }
    SerializeStruct { serialize_field(field) at Some(Step::Name(field)); }
    SerializeStructVariant { serialize_field(field) at Some(Step::Name(field)); }
    SerializeMap { serialize_key() at Some(Step::Key); serialize_value() at Some(Step::Key); }
}
