//! A struct's cell is its fields' cells, in order.

use proc_macro2::TokenStream;
use quote::quote;

use crate::fields::Fields;
use crate::subject::{Methods, Subject};

pub fn expand(subject: &Subject, fields: &Fields) -> TokenStream {
    let Subject { path, value, .. } = subject;
    let pattern = fields.pattern();
    let bound = |body: TokenStream| quote!(let #path #pattern = #value; #body);
    let (size, has_tail, plain) = (fields.size(), fields.has_tail(), fields.plain(subject));
    let (described, write, reuses) = (fields.describe(), fields.write(), fields.reuses());
    let (other, key_order, has_handle) =
        (fields.other_pattern(), fields.key_order(), fields.has_handle());
    let shape = subject
        .shape(quote!(__tb::Description::of_struct(<Self as __tb::Persist>::LABEL, #described)));
    let methods = subject.implement(Methods {
        tail_len: bound(fields.tail_len()),
        write: bound(quote!(#write ::core::result::Result::Ok(()))),
        read: fields.read(quote!(#path)),
        read_into: bound(fields.read_into()),
        matches: bound(fields.matches()),
        key_order: quote!(let (#path #pattern, #path #other) = (__left, __right); #key_order),
    });
    quote! {
        const SIZE: usize = #size;
        const HAS_TAIL: bool = #has_tail;
        const REUSES: bool = #reuses;
        const HAS_HANDLE: bool = #has_handle;
        #plain
        #shape
        #methods
    }
}
