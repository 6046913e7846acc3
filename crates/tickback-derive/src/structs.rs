//! A struct's cell is its fields' cells, in order.

use proc_macro2::TokenStream;
use quote::quote;

use crate::fields::{Fields, Methods};

pub fn expand(fields: &Fields) -> TokenStream {
    let pattern = fields.pattern();
    let bound = |body: TokenStream| quote!(let Self #pattern = self; #body);
    let (size, has_tail, plain) = (fields.size(), fields.has_tail(), fields.plain());
    let (described, write, reuses) = (fields.describe(), fields.write(), fields.reuses());
    let (other, key_order, has_handle) =
        (fields.other_pattern(), fields.key_order(), fields.has_handle());
    let methods = Methods {
        describe: quote!(__tb::Description::of_struct(<Self as __tb::Persist>::LABEL, #described)),
        tail_len: bound(fields.tail_len()),
        write: bound(quote!(#write ::core::result::Result::Ok(()))),
        read: fields.read(quote!(Self)),
        read_into: bound(fields.read_into()),
        matches: bound(fields.matches()),
        key_order: quote!(let (Self #pattern, Self #other) = (__left, __right); #key_order),
    };
    quote! {
        const SIZE: usize = #size;
        const HAS_TAIL: bool = #has_tail;
        const REUSES: bool = #reuses;
        const HAS_HANDLE: bool = #has_handle;
        #plain
        #methods
    }
}
