//! A trait's implementation for an `Arc` of any implementor.

/// List the provided methods too, or an `Arc` would lose the overrides of what it holds.
macro_rules! forward_through_arc {
    (
        $trait:ident:
        $(async fn $call:ident($($argument:ident: $type:ty),*) -> $answer:ty;)*
        $(fn $getter:ident($($input:ident: $input_type:ty),*) -> $value:ty;)*
    ) => {
        #[async_trait::async_trait]
        impl<S: $trait + ?Sized> $trait for std::sync::Arc<S> {
            $(async fn $call(&self, $($argument: $type),*) -> $answer {
                (**self).$call($($argument),*).await
            })*

            $(fn $getter(&self, $($input: $input_type),*) -> $value {
                (**self).$getter($($input),*)
            })*
        }
    };
}

pub(crate) use forward_through_arc;
