//! Jobs that may borrow from the stack, because their scope waits for them.

use std::ptr;

use tussah::BroadcastContext;
use tussah::unstable::{Order, Pool};

use crate::current::with_pool;

/// Defines a kind of scope: its type, and the functions that open one.
macro_rules! scope {
    ($Scope:ident, $order:expr, $spawn:ident, $scope:ident, $in_place:ident, $which:literal) => {
        #[doc = concat!(
            "Spawns jobs that may borrow anything that outlives `'scope`. A thread runs those that it ",
            "has spawned itself ", $which, " first.\n\n```\n",
            "fn count<'scope>(scope: &rayon_core::", stringify!($Scope), "<'scope>, cell: &'scope mut u8) {\n",
            "    scope.", stringify!($spawn), "(|_| *cell += 1);\n}\n```",
        )]
        #[derive(Debug)]
        #[repr(transparent)]
        pub struct $Scope<'scope>(tussah::Scope<'scope>);

        impl<'scope> $Scope<'scope> {
            fn of<'a>(scope: &'a tussah::Scope<'scope>) -> &'a Self {
                // SAFETY: it is a transparent wrapper.
                unsafe { &*ptr::from_ref(scope).cast() }
            }

            /// Calls `op` on this thread, with a scope whose jobs go to `pool`.
            pub(crate) fn open<R>(pool: Pool<'_>, op: impl FnOnce(&Self) -> R) -> R {
                pool.scope($order, |scope| op(Self::of(scope)))
            }

            #[doc = concat!(
                "Queues `body` to run before the scope ends. It gets the scope, to spawn more.\n\n```\n",
                "let mut done = false;\n",
                "rayon_core::", stringify!($scope), "(|scope| scope.", stringify!($spawn), "(|_| done = true));\n",
                "assert!(done);\n```",
            )]
            #[inline]
            pub fn $spawn<BODY>(&self, body: BODY)
            where
                BODY: FnOnce(&$Scope<'scope>) + Send + 'scope,
            {
                self.0.spawn(move |scope| body(Self::of(scope)));
            }

            #[doc = concat!(
                "Has each of the pool's threads call `body` before the scope ends.\n\n```\n",
                "rayon_core::", stringify!($scope),
                "(|scope| scope.spawn_broadcast(|_, at| println!(\"{}\", at.index())));\n```",
            )]
            pub fn spawn_broadcast<BODY>(&self, body: BODY)
            where
                BODY: Fn(&$Scope<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
            {
                self.0.spawn_broadcast(move |scope, context| body(Self::of(scope), context));
            }
        }

        #[doc = concat!(
            "Calls `op` in the current pool, or else the global one, with a [`", stringify!($Scope), "`]. ",
            "Returns its result once every job spawned there has ended.\n\n",
            "# Panics\n\nEvery job always runs. If `op` or any job panics, the first panic is resumed.\n\n",
            "```\nassert_eq!(rayon_core::", stringify!($scope), "(|_| 7), 7);\n```",
        )]
        pub fn $scope<'scope, OP, R>(op: OP) -> R
        where
            OP: FnOnce(&$Scope<'scope>) -> R + Send,
            R: Send,
        {
            with_pool(|pool| pool.enter(|_| $Scope::open(pool, op)))
        }

        #[doc = concat!(
            "As [`", stringify!($scope), "`], but `op` runs on this thread, and need not be `Send`. ",
            "The jobs go on while it blocks.\n\n```\nlet local = std::rc::Rc::new(7);\n",
            "assert_eq!(rayon_core::", stringify!($in_place), "(|_| *local), 7);\n```",
        )]
        pub fn $in_place<'scope, OP, R>(op: OP) -> R
        where
            OP: FnOnce(&$Scope<'scope>) -> R,
        {
            with_pool(|pool| $Scope::open(pool, op))
        }
    };
}

scope!(Scope, Order::Lifo, spawn, scope, in_place_scope, "newest");
scope!(ScopeFifo, Order::Fifo, spawn_fifo, scope_fifo, in_place_scope_fifo, "oldest");
