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
