//! Programs that must not compile, beside their nearest legal twins. rustdoc checks the error codes
//! only under `RUSTC_BOOTSTRAP=1`, which `.ci/run` sets, so that a typo cannot pass for a proof.
//!
//! # `Send` and `Sync`
//!
//! Neither half of a join may capture a `!Send` value, or return one:
//!
//! ```compile_fail,E0277
//! let shared = std::rc::Rc::new(1);
//! tussah::join(|| *shared.clone(), || ());
//! ```
//!
//! ```compile_fail,E0277
//! let shared = std::rc::Rc::new(1);
//! tussah::join(|| (), || *shared.clone());
//! ```
//!
//! ```compile_fail,E0277
//! tussah::join(|| (), || std::rc::Rc::new(1));
//! ```
//!
//! ```
//! let shared = std::sync::Arc::new(1);
//! tussah::join(|| *shared.clone(), || std::sync::Arc::new(*shared.clone()));
//! ```
//!
//! Nor may a task, or `install`, which may be handed over:
//!
//! ```compile_fail,E0277
//! let shared = std::rc::Rc::new(1);
//! tussah::in_place_scope(|scope| scope.spawn(move |_| drop(shared)));
//! ```
//!
//! ```compile_fail,E0277
//! let shared = std::rc::Rc::new(1);
//! tussah::spawn(move || drop(shared));
//! ```
//!
//! ```compile_fail,E0277
//! let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
//! pool.install(|| std::rc::Rc::new(1));
//! ```
//!
//! ```
//! let [a, b] = [1, 2].map(std::sync::Arc::new);
//! tussah::in_place_scope(|scope| scope.spawn(move |_| drop(a)));
//! tussah::spawn(move || drop(b));
//! let pool = tussah::ThreadPoolBuilder::new().build().unwrap();
//! pool.install(|| std::sync::Arc::new(1));
//! ```
//!
//! A loop's body is shared, and its items are sent:
//!
//! ```compile_fail,E0277
//! let count = std::cell::Cell::new(0);
//! tussah::parallel_for(0..9, tussah::Schedule::Auto, |item| count.set(item));
//! ```
//!
//! ```compile_fail,E0594
//! let mut count = 0;
//! tussah::parallel_for(0..9, tussah::Schedule::Auto, |item| count += item);
//! ```
//!
//! ```compile_fail,E0277
//! let cells = vec![std::cell::Cell::new(0)];
//! tussah::parallel_for(&cells, tussah::Schedule::Auto, |_| ());
//! ```
//!
//! ```compile_fail,E0277
//! tussah::parallel_for(vec![std::rc::Rc::new(0)], tussah::Schedule::Auto, |_| ());
//! ```
//!
//! ```compile_fail,E0277
//! tussah::parallel_for(&mut [std::rc::Rc::new(0)], tussah::Schedule::Auto, |_| ());
//! ```
//!
//! ```compile_fail,E0277
//! use tussah::prelude::*;
//! (0..9).into_par_iter().map(std::rc::Rc::new);
//! ```
//!
//! ```
//! use tussah::prelude::*;
//! let mut cells = vec![std::cell::Cell::new(0)];
//! tussah::parallel_for(&mut cells, tussah::Schedule::Auto, |_| ());
//! tussah::parallel_for(cells, tussah::Schedule::Auto, |_| ());
//! (0..9).into_par_iter().map(std::sync::Arc::new).for_each(drop);
//! ```
//!
//! A bridge's iterator, a prototype and a sort's elements pass between threads, and a member's view
//! of its team does not:
//!
//! ```compile_fail,E0277
//! use tussah::prelude::*;
//! let shared = std::rc::Rc::new(1);
//! (0..9).map(move |n| n + *shared).par_bridge();
//! ```
//!
//! ```compile_fail,E0277
//! use tussah::prelude::*;
//! (0..9).into_par_iter().for_each_with(std::rc::Rc::new(1), |_, _| ());
//! ```
//!
//! ```compile_fail,E0599
//! use tussah::prelude::*;
//! [std::rc::Rc::new(1)].par_sort();
//! ```
//!
//! ```compile_fail,E0277
//! tussah::team(2, |team| tussah::join(|| team.rank(), || ()));
//! ```
//!
//! ```
//! use tussah::prelude::*;
//! let shared = std::sync::Arc::new(1);
//! (0..9).map(move |n| n + *shared).par_bridge().for_each(drop);
//! (0..9).into_par_iter().for_each_with(std::sync::Arc::new(1), |_, _| ());
//! [std::cell::Cell::new(1)].par_sort();
//! tussah::team(2, |team| (team.rank(), tussah::join(|| (), || ())));
//! ```
//!
//! # Sealing
//!
//! `collect` trusts the adaptors that drive its buffer, so no other crate can get at that:
//!
//! ```compile_fail,E0603
//! use tussah::iter::protocol::Sink;
//! ```
//!
//! # Mistakes whose errors name the cure
//!
//! ```compile_fail,E0277
//! use tussah::prelude::*;
//! let _ = (0..9).into_par_iter().cancellable().map(|n: i32| n + 1);
//! ```
//!
//! # Lifetimes
//!
//! A task may not borrow from the scope's body, or from another task:
//!
//! ```compile_fail,E0373
//! tussah::scope(|scope| {
//!     let local = 1;
//!     scope.spawn(|_| assert_eq!(local, 1));
//! });
//! ```
//!
//! ```compile_fail,E0373
//! tussah::scope(|scope| {
//!     scope.spawn(|scope| {
//!         let local = 1;
//!         scope.spawn(|_| assert_eq!(local, 1));
//!     });
//! });
//! ```
//!
//! ```
//! let local = 1;
//! tussah::scope(|scope| scope.spawn(|scope| scope.spawn(|_| assert_eq!(local, 1))));
//! ```
//!
//! The scope's lifetime cannot be shortened to get round that:
//!
//! ```compile_fail
//! fn shorten<'a, 'long: 'a>(scope: &'a tussah::Scope<'long>) -> &'a tussah::Scope<'a> {
//!     scope
//! }
//! ```
//!
//! ```
//! fn keep<'a, 'long: 'a>(scope: &'a tussah::Scope<'long>) -> &'a tussah::Scope<'long> {
//!     scope
//! }
//! ```
//!
//! Nor can that of its kin, or of the items behind a mutable iterator:
//!
//! ```compile_fail
//! use tussah::ScopeFifo;
//! fn shorten<'a, 'long: 'a>(scope: &'a ScopeFifo<'long>) -> &'a ScopeFifo<'a> {
//!     scope
//! }
//! ```
//!
//! ```compile_fail
//! use tussah::slice::IterMut;
//! fn shorten<'a>(items: IterMut<'a, &'static str>) -> IterMut<'a, &'a str> {
//!     items
//! }
//! ```
//!
//! ```
//! use tussah::{ScopeFifo, slice::IterMut};
//! fn keep<'a, 'long: 'a>(
//!     all: (&'a ScopeFifo<'long>, IterMut<'long, &'static str>),
//! ) -> (&'a ScopeFifo<'long>, IterMut<'a, &'static str>) {
//!     all
//! }
//! ```
//!
//! The view of the current pool cannot outlive the call that found it:
//!
//! ```compile_fail
//! tussah::unstable::Pool::if_current(|pool| Some(pool));
//! ```
//!
//! ```
//! tussah::unstable::Pool::if_current(|pool| Some(pool.num_indices()));
//! ```
//!
//! The scope cannot leave its body:
//!
//! ```compile_fail,E0521
//! let mut escaped = None;
//! tussah::scope(|scope| escaped = Some(scope));
//! ```
//!
//! Two tasks cannot both borrow a value mutably, and a detached task cannot borrow at all:
//!
//! ```compile_fail,E0499
//! let mut count = 0;
//! tussah::scope(|scope| {
//!     scope.spawn(|_| count += 1);
//!     scope.spawn(|_| count += 1);
//! });
//! ```
//!
//! ```compile_fail,E0373
//! let local = 1;
//! tussah::spawn(|| assert_eq!(local, 1));
//! ```
//!
//! A thread's state cannot leave the item that it was lent to:
//!
//! ```compile_fail
//! use tussah::prelude::*;
//! (0..9).into_par_iter().map_init(|| 0, |state, _| state).for_each(drop);
//! ```
//!
//! ```
//! use tussah::prelude::*;
//! (0..9).into_par_iter().map_init(|| 0, |state, _| *state).for_each(drop);
//! ```
