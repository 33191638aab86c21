//! Making a failing program smaller while it still fails.
//!
//! The edits know nothing of programs: they work on the term, and those whose result is not a
//! program are dropped. So a new kind of node needs nothing here.

use std::collections::HashSet;

use crate::program::Program;
use crate::term::{Term, Typed};

/// Returns the ever smaller programs that `fails` accepted. It is asked about each at most once.
pub fn shrink(program: &Program, mut fails: impl FnMut(&Program) -> bool) -> Vec<Program> {
    let (mut accepted, mut tried) = (Vec::new(), HashSet::new());
    let mut term = program.to_term();
    tried.insert(term.to_string());
    loop {
        let before = accepted.len();
        // Numbers come last, as they do not change the shape.
        for edit in [culprits, prunings, halvings] {
            // After a success it goes on from the same place, since earlier edits have just failed.
            let (mut candidates, mut next) = (everywhere(&term, edit), 0);
            while let Some(candidate) = candidates.get(next) {
                match Program::from_term(candidate) {
                    Ok(smaller)
                        if tried.insert(smaller.to_term().to_string()) && fails(&smaller) =>
                    {
                        term = smaller.to_term();
                        candidates = everywhere(&term, edit);
                        accepted.push(smaller);
                    }
                    _ => next += 1,
                }
            }
        }
        if accepted.len() == before {
            return accepted;
        }
    }
}

/// The results of making one edit anywhere in `term`, the outermost first.
fn everywhere(term: &Term, edit: fn(&Term) -> Vec<Term>) -> Vec<Term> {
    let mut terms = edit(term);
    for (index, child) in term.children().into_iter().enumerate() {
        let edited = everywhere(child, edit).into_iter();
        terms.extend(edited.map(|child| with_child(term, index, Some(child))));
    }
    terms
}

/// A list of just one thing from anywhere inside this list, the smallest first. Most failures need
/// one node only, and this finds it without running the large programs in between.
fn culprits(term: &Term) -> Vec<Term> {
    let Term::List(elements) = term else { return Vec::new() };
    let (mut inside, mut next) = (Vec::from_iter(elements), 0);
    while let Some(term) = inside.get(next) {
        inside.extend(term.children());
        next += 1;
    }
    inside.sort_by_cached_key(|term| term.shape().len());
    inside.into_iter().map(|term| Term::List(vec![term.clone()])).collect()
}

/// The term replaced by something inside it, or without one of its children.
fn prunings(term: &Term) -> Vec<Term> {
    let children = term.children();
    let without = (0..children.len()).map(|index| with_child(term, index, None));
    let inside = children.iter().flat_map(|&child| match child {
        Term::List(elements) => elements.clone(),
        _ => vec![child.clone()],
    });
    inside.chain(without).collect()
}

fn halvings(term: &Term) -> Vec<Term> {
    match *term {
        Term::Number(number @ 2..) => vec![Term::Number(number / 2)],
        _ => Vec::new(),
    }
}

fn with_child(term: &Term, index: usize, child: Option<Term>) -> Term {
    let mut term = term.clone();
    match (&mut term, child) {
        (Term::List(elements), Some(child)) => elements[index] = child,
        (Term::List(elements), None) => drop(elements.remove(index)),
        (Term::Named(_, fields), Some(child)) => fields[index].1 = child,
        (Term::Named(_, fields), None) => drop(fields.remove(index)),
        (Term::Number(_), _) => unreachable!("a number has no children"),
    }
    term
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::generate;

    #[test]
    fn only_what_the_failure_needs_is_left() {
        let fails = |program: &Program| {
            program.threads >= 4 && program.to_term().shape().contains(&"Sort".to_owned())
        };
        let programs: Vec<_> = (0..300).map(generate).filter(fails).collect();
        assert!(programs.len() > 10);
        for program in programs {
            let small = shrink(&program, fails).pop().unwrap();
            assert!((4..8).contains(&small.threads));
            let expected = format!("Program(threads={} callers=[Sort])", small.threads);
            assert_eq!(small.to_term().to_string(), expected);
        }
    }

    #[test]
    fn it_ends_whatever_the_answers() {
        let program = generate(1);
        assert_eq!(shrink(&program, |_| false), []);
        assert_eq!(shrink(&program, |_| true).pop(), Some(Program::default()));
    }
}
