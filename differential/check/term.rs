//! Untyped trees, which are the text form of programs and what the shrinker edits.
//!
//! A term is a number, a `[list of terms]`, or a `Name(field=term field=term)`. A field that has
//! its default is left out, and so are empty brackets after a name.

use std::fmt::{self, Display, Formatter};
use std::iter::Peekable;
use std::str::FromStr;

/// A value of one of the types that `terms!` declares, without its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    /// A `usize`.
    Number(usize),
    /// A `Vec`.
    List(Vec<Term>),
    /// A struct or a variant, with those fields that differ from their defaults.
    Named(String, Vec<(String, Term)>),
}

impl Term {
    /// The elements or the fields' values.
    pub fn children(&self) -> Vec<&Term> {
        match self {
            Term::Number(_) => Vec::new(),
            Term::List(terms) => terms.iter().collect(),
            Term::Named(_, fields) => fields.iter().map(|(_, term)| term).collect(),
        }
    }

    /// The names alone, in order. Terms that differ only in their numbers have the same shape.
    pub fn shape(&self) -> Vec<String> {
        let name = if let Term::Named(name, _) = self { Some(name.clone()) } else { None };
        name.into_iter().chain(self.children().into_iter().flat_map(Term::shape)).collect()
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Term::Number(number) => write!(f, "{number}"),
            Term::List(terms) => {
                write!(f, "[{}]", terms.iter().map(Term::to_string).collect::<Vec<_>>().join(" "))
            }
            Term::Named(name, fields) if fields.is_empty() => f.write_str(name),
            Term::Named(name, fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(field, term)| format!("{field}={term}")).collect();
                write!(f, "{name}({})", fields.join(" "))
            }
        }
    }
}

impl FromStr for Term {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let marks = ["(", ")", "[", "]", "="];
        let spaced = marks.iter().fold(text.to_owned(), |t, m| t.replace(m, &format!(" {m} ")));
        let mut words = spaced.split_whitespace().peekable();
        let term = parse(&mut words)?;
        words.next().map_or(Ok(term), |word| Err(format!("`{word}` comes after the end")))
    }
}

fn parse<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Result<Term, String> {
    const SHORT: &str = "the text ends too soon";
    let word = words.next().ok_or(SHORT)?;
    if word == "[" {
        let mut terms = Vec::new();
        while words.next_if_eq(&"]").is_none() {
            terms.push(parse(words)?);
        }
        return Ok(Term::List(terms));
    }
    if !word.starts_with(char::is_alphabetic) {
        return word.parse().map(Term::Number).map_err(|_| format!("`{word}` is not a value"));
    }
    let mut fields = Vec::new();
    if words.next_if_eq(&"(").is_some() {
        while words.next_if_eq(&")").is_none() {
            let field = words.next().ok_or(SHORT)?;
            words.next_if_eq(&"=").ok_or_else(|| format!("`{field}` lacks its `=`"))?;
            fields.push((field.to_owned(), parse(words)?));
        }
    }
    Ok(Term::Named(word.to_owned(), fields))
}

/// A type that converts to and from terms.
pub trait Typed: Sized + Default + PartialEq {
    /// The value as a term.
    fn to_term(&self) -> Term;

    /// The value, or why the term is not of this type.
    fn from_term(term: &Term) -> Result<Self, String>;

    /// Reads the text of a term.
    fn from_text(text: &str) -> Result<Self, String> {
        Self::from_term(&text.parse()?)
    }
}

impl Typed for usize {
    fn to_term(&self) -> Term {
        Term::Number(*self)
    }

    fn from_term(term: &Term) -> Result<Self, String> {
        let Term::Number(number) = term else { return Err(format!("`{term}` is not a number")) };
        Ok(*number)
    }
}

impl<T: Typed> Typed for Vec<T> {
    fn to_term(&self) -> Term {
        Term::List(self.iter().map(T::to_term).collect())
    }

    fn from_term(term: &Term) -> Result<Self, String> {
        let Term::List(terms) = term else { return Err(format!("`{term}` is not a list")) };
        terms.iter().map(T::from_term).collect()
    }
}

impl<T: Typed> Typed for Box<T> {
    fn to_term(&self) -> Term {
        T::to_term(self)
    }

    fn from_term(term: &Term) -> Result<Self, String> {
        T::from_term(term).map(Box::new)
    }
}

/// Declares enums and structs that are [`Typed`]. A field `name: usize = 1` has that default, and
/// may not be less.
macro_rules! terms {
    () => {};
    (
        $(#[$meta:meta])*
        pub enum $type:ident {$(
            $(#[$variant_meta:meta])*
            $variant:ident $({ $($field:ident: $field_type:ty $(= $least:literal)?),* $(,)? })?,
        )*}
        $($rest:tt)*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[allow(missing_docs, reason = "a variant's note covers its fields")]
        pub enum $type { $($(#[$variant_meta])* $variant $({ $($field: $field_type),* })?,)* }
        terms!(@impl $type $([Self::$variant] $variant { $($($field: $field_type $(= $least)?),*)? })*);
        terms!($($rest)*);
    };
    (
        $(#[$meta:meta])*
        pub struct $type:ident {
            $($(#[$field_meta:meta])* $field:ident: $field_type:ty $(= $least:literal)?,)*
        }
        $($rest:tt)*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $type { $($(#[$field_meta])* pub $field: $field_type,)* }
        impl Default for $type {
            fn default() -> Self {
                Self { $($field: terms!(@default $field_type $(, $least)?),)* }
            }
        }
        terms!(@impl $type [Self] $type { $($field: $field_type $(= $least)?),* });
        terms!($($rest)*);
    };
    (@default $type:ty) => { <$type>::default() };
    (@default $type:ty, $least:literal) => { $least };
    (@impl $type:ident $(
        [$($path:tt)*] $name:ident { $($field:ident: $field_type:ty $(= $least:literal)?),* }
    )*) => {
        impl $crate::term::Typed for $type {
            fn to_term(&self) -> $crate::term::Term {
                match self {$(
                    $($path)* { $($field),* } => {
                        let fields = [$(
                            (*$field != terms!(@default $field_type $(, $least)?))
                                .then(|| (stringify!($field).to_owned(), $field.to_term()))
                        ),*];
                        $crate::term::named(stringify!($name), &fields)
                    }
                )*}
            }

            fn from_term(term: &$crate::term::Term) -> Result<Self, String> {
                $(if let Some(_fields) =
                    $crate::term::fields(term, stringify!($name), &[$(stringify!($field)),*])?
                {
                    $(
                        let default = terms!(@default $field_type $(, $least)?);
                        let $field: $field_type =
                            $crate::term::field(_fields, stringify!($field), default)?;
                    )*
                    return Ok($($path)* { $($field),* });
                })*
                Err(format!("`{term}` is none of:{}", concat!($(" ", stringify!($name)),*)))
            }
        }
    };
}
pub(crate) use terms;

type Fields = [(String, Term)];

pub(crate) fn named(name: &str, fields: &[Option<(String, Term)>]) -> Term {
    Term::Named(name.to_owned(), fields.iter().flatten().cloned().collect())
}

/// The fields of `term`, if it has that name. They must be among the `known`.
pub(crate) fn fields<'a>(
    term: &'a Term,
    name: &str,
    known: &[&str],
) -> Result<Option<&'a Fields>, String> {
    match term {
        Term::Named(its_name, fields) if its_name == name => {
            let unknown = fields.iter().find(|(field, _)| !known.contains(&field.as_str()));
            unknown.map_or(Ok(Some(fields)), |(field, _)| Err(format!("{name} has no `{field}`")))
        }
        _ => Ok(None),
    }
}

pub(crate) fn field<T: Typed>(fields: &Fields, name: &str, default: T) -> Result<T, String> {
    let Some((_, term)) = fields.iter().find(|(field, _)| field == name) else {
        return Ok(default);
    };
    match (term, default.to_term()) {
        (Term::Number(number), Term::Number(least)) if *number < least => {
            Err(format!("`{name}` is at least {least}"))
        }
        _ => T::from_term(term),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::generate;
    use crate::program::Program;

    #[test]
    fn programs_come_back_from_their_text() {
        for program in (0..2000).map(generate) {
            assert_eq!(Program::from_text(&program.to_term().to_string()), Ok(program));
        }
    }

    #[test]
    fn defaults_are_left_out() {
        let program = Program::from_text("Program(threads=1 callers=[Sleep(micros=0)])").unwrap();
        assert_eq!(program.to_term().to_string(), "Program(callers=[Sleep])");
    }

    #[test]
    fn bad_text_is_explained() {
        for (text, reason) in [
            ("", "ends too soon"),
            ("Program(callers=[Nothing", "ends too soon"),
            ("Program)", "`)` comes after the end"),
            ("Program(threads)", "`threads` lacks its `=`"),
            ("Program(threads=-1)", "`-1` is not a value"),
            ("Program(threads=0)", "`threads` is at least 1"),
            ("Program(threads=Many)", "`Many` is not a number"),
            ("Program(thread=2)", "Program has no `thread`"),
            ("Program(callers=Nothing)", "`Nothing` is not a list"),
            ("Program(callers=[Nap])", "`Nap` is none of: Nothing Sleep"),
        ] {
            let error = Program::from_text(text).unwrap_err();
            assert!(error.contains(reason), "{text}: {error}");
        }
    }
}
