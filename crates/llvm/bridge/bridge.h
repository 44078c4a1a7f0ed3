// The types that cross between Rust and C++. `src/ffi.rs` has their twins.
#pragma once

#include "llvm/ADT/StringRef.h"

// Borrowed bytes, with no terminator.
struct Text {
  const char *Data;
  size_t Size;

  static Text of(llvm::StringRef S) { return {S.data(), S.size()}; }
  llvm::StringRef ref() const { return {Data, Size}; }
};

// The heads of the sinks that fill a Rust `Vec` of handles, and a Rust `String`.
struct List {
  void (*Receive)(List *, const void *);
};
struct Buffer {
  void (*Receive)(Buffer *, Text);
};
inline void heddle_list_push(List *Out, const void *Item) { Out->Receive(Out, Item); }
inline void heddle_buffer_append(Buffer *Out, Text Part) { Out->Receive(Out, Part); }
