//! Iterating over the nodes of a tree, without recursion.

use std::{fmt, iter};

use crate::iter::ParallelIterator;
use crate::iter::plumbing::{Folder, UnindexedConsumer, UnindexedProducer, bridge_unindexed};

/// The iterator of [`walk_tree`].
///
/// ```
/// let root: tussah::iter::WalkTree<_, _> = tussah::iter::walk_tree(1, |_| None);
/// ```
pub type WalkTree<S, B> = Walk<S, B, true>;

/// Iterates over `root` and all that descends from it by `children_of`, in no promised order.
///
/// ```
/// # use tussah::prelude::*;
/// let children = |&n: &u32| [2 * n, 2 * n + 1].into_iter().filter(|&child| child < 6);
/// let nodes = tussah::iter::walk_tree(1, children);
/// assert_eq!(nodes.sum::<u32>(), 15);
/// ```
pub fn walk_tree<S, B, I>(root: S, children_of: B) -> WalkTree<S, B>
where
    S: Send,
    B: Fn(&S) -> I + Send + Sync,
    I: IntoIterator<Item = S, IntoIter: DoubleEndedIterator>,
{
    Walk { root, children_of }
}

/// The iterator of [`walk_tree_prefix`].
///
/// ```
/// let root: tussah::iter::WalkTreePrefix<_, _> = tussah::iter::walk_tree_prefix(1, |_| None);
/// ```
pub type WalkTreePrefix<S, B> = Walk<S, B, false>;

/// Iterates over `root` and all that descends from it by `children_of`, parents first.
///
/// ```
/// # use tussah::prelude::*;
/// let children = |&n: &u32| [2 * n, 2 * n + 1].into_iter().filter(|&child| child < 6);
/// let nodes = tussah::iter::walk_tree_prefix(1, children);
/// assert_eq!(nodes.collect::<Vec<_>>(), [1, 2, 4, 5, 3]);
/// ```
pub fn walk_tree_prefix<S, B, I>(root: S, children_of: B) -> WalkTreePrefix<S, B>
where
    S: Send,
    B: Fn(&S) -> I + Send + Sync,
    I: IntoIterator<Item = S, IntoIter: DoubleEndedIterator>,
{
    Walk { root, children_of }
}

/// The iterator of [`walk_tree_postfix`].
///
/// ```
/// let root: tussah::iter::WalkTreePostfix<_, _> = tussah::iter::walk_tree_postfix(1, |_| None);
/// ```
pub type WalkTreePostfix<S, B> = Walk<S, B, true>;

/// Iterates over `root` and all that descends from it by `children_of`, parents last.
///
/// ```
/// # use tussah::prelude::*;
/// let children = |&n: &u32| [2 * n, 2 * n + 1].into_iter().filter(|&child| child < 6);
/// let nodes = tussah::iter::walk_tree_postfix(1, children);
/// assert_eq!(nodes.collect::<Vec<_>>(), [4, 5, 2, 3, 1]);
/// ```
pub fn walk_tree_postfix<S, B, I>(root: S, children_of: B) -> WalkTreePostfix<S, B>
where
    S: Send,
    B: Fn(&S) -> I + Send + Sync,
    I: IntoIterator<Item = S>,
{
    Walk { root, children_of }
}

#[derive(Clone)]
#[must_use = "parallel iterators do nothing until they are consumed"]
pub struct Walk<S, B, const POSTFIX: bool> {
    root: S,
    children_of: B,
}

impl<S: fmt::Debug, B, const POSTFIX: bool> fmt::Debug for Walk<S, B, POSTFIX> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Walk").field("root", &self.root).finish_non_exhaustive()
    }
}

impl<S, B, I, const POSTFIX: bool> ParallelIterator for Walk<S, B, POSTFIX>
where
    S: Send,
    B: Fn(&S) -> I + Send + Sync,
    I: IntoIterator<Item = S>,
{
    type Item = S;

    fn drive_unindexed<C: UnindexedConsumer<S>>(self, consumer: C) -> C::Result {
        let (roots, children_of) = (vec![self.root], &self.children_of);
        let forest = Forest::<_, _, POSTFIX> { parents: Vec::new(), roots, children_of };
        bridge_unindexed(forest, consumer)
    }
}

/// Whole subtrees, and those of their ancestors that come just before or just after them.
struct Forest<'a, S, B, const POSTFIX: bool> {
    /// Outermost first.
    parents: Vec<S>,
    roots: Vec<S>,
    children_of: &'a B,
}

impl<S, B, I, const POSTFIX: bool> UnindexedProducer for Forest<'_, S, B, POSTFIX>
where
    S: Send,
    B: Fn(&S) -> I + Sync,
    I: IntoIterator<Item = S>,
{
    type Item = S;

    fn split(self) -> (Self, Option<Self>) {
        let Self { mut parents, mut roots, children_of } = self;
        while roots.len() == 1 {
            let only = roots.swap_remove(0);
            children_of(&only).into_iter().for_each(|child| roots.push(child));
            parents.push(only);
        }
        // The side of the first subtrees, or of the last, keeps the parents.
        let (keeping, other) = match (roots.len(), parents.len()) {
            (0, 0 | 1) => return (Self { parents, roots, children_of }, None),
            (0, count) => {
                let inner = parents.split_off(count / 2);
                ((parents, roots), (inner, Vec::new()))
            }
            (count, _) if POSTFIX => ((parents, roots.split_off(count / 2)), (Vec::new(), roots)),
            (count, _) => {
                let later = roots.split_off(count / 2);
                ((parents, roots), (Vec::new(), later))
            }
        };
        let sides = if POSTFIX { [other, keeping] } else { [keeping, other] };
        let [left, right] = sides.map(|(parents, roots)| Self { parents, roots, children_of });
        (left, Some(right))
    }

    fn fold_with<F: Folder<S>>(self, folder: F) -> F {
        let Self { parents, roots, children_of } = self;
        let (before, after) = if POSTFIX { (Vec::new(), parents) } else { (parents, Vec::new()) };
        let subtrees = subtrees::<_, _, POSTFIX>(roots, children_of);
        folder.consume_iter(before.into_iter().chain(subtrees).chain(after.into_iter().rev()))
    }
}

/// The nodes of the trees that have these `roots`.
fn subtrees<S, I: IntoIterator<Item = S>, const POSTFIX: bool>(
    roots: Vec<S>,
    children_of: &impl Fn(&S) -> I,
) -> impl Iterator<Item = S> {
    let has_ended = |children: &I::IntoIter| children.size_hint().1 == Some(0);
    // The further children of the node at that depth, and of those above that have any. So a chain
    // keeps no iterator for each of its nodes.
    let (mut siblings, mut depth, mut above) = (None::<I::IntoIter>, 0, Vec::new());
    // In postfix order, the nodes whose subtrees have begun. Those beyond the depth are complete.
    let (mut roots, mut open) = (roots.into_iter(), Vec::new());
    iter::from_fn(move || {
        loop {
            if POSTFIX && open.len() > depth {
                return open.pop();
            }
            let next =
                if let Some(them) = &mut siblings { them.next() } else { Some(roots.next()?) };
            let Some(node) = next else {
                (siblings, depth) = above.pop().map_or((None, 0), |(them, at)| (Some(them), at));
                continue;
            };
            let children = children_of(&node).into_iter();
            if has_ended(&children) {
                return Some(node);
            }
            if let Some(them) = siblings.replace(children).filter(|them| !has_ended(them)) {
                above.push((them, depth));
            }
            if !POSTFIX {
                return Some(node);
            }
            open.push(node);
            depth = open.len();
        }
    })
}
