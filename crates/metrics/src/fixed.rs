//! Histograms that are recorded on the request path.

/// Declares a struct of untagged histograms from one list of names.
///
/// Each is a field, so recording into it takes no lookup. A new name in the list is merged and saved with the others.
#[macro_export]
macro_rules! fixed_histograms {
    ($(#[$attribute:meta])* pub struct $set:ident { $($(#[$field_attribute:meta])* $name:ident,)* }) => {
        $(#[$attribute])*
        pub struct $set {
            $($(#[$field_attribute])* pub $name: $crate::Histogram,)*
        }

        impl $set {
            pub fn merge(&mut self, other: &Self) {
                $(self.$name.merge(&other.$name);)*
            }
        }
    };
}
