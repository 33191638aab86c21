// What the work asks of a library, done on one thread. Results are checked against this.
#pragma once

#include "sample.hpp"

struct Sequential {
  template <class Body>
  static void for_each(size_t len, Body body) {
    for (size_t at = 0; at < len; ++at) body(at);
  }

  // With the schedule that the library's documentation gives for items of uneven cost.
  template <class Body>
  static void for_each_uneven(size_t len, Body body) {
    for_each(len, body);
  }

  // A loop in the body of another.
  template <class Body>
  static void for_each_inner(size_t len, Body body) {
    for_each(len, body);
  }

  template <class A, class B>
  static void join(A a, B b) {
    a();
    b();
  }

  template <class Term>
  static uint32_t sum(size_t len, Term term) {
    uint32_t total = 0;
    for_each(len, [&](size_t at) { total += term(at); });
    return total;
  }

  // Calls `body(part, index)` with the calling thread's part, and merges the parts.
  template <class Make, class Body, class Merge>
  static auto fold(size_t len, Make make, Body body, Merge) {
    auto part = make();
    for_each(len, [&](size_t at) { body(part, at); });
    return part;
  }
};

// Merges one thread's `part` into `whole`. The first is moved there instead.
template <class T, class Merge>
void gather(std::optional<T>& whole, T& part, Merge merge) {
  if (whole) {
    merge(*whole, part);
  } else {
    whole = std::move(part);
  }
}
