// What keeps an inner loop in the registers. INLINE needs TARGET where it is used.
#pragma once

// EACH is a loop over vectors. It is unrolled, so that each of them gets a register. With a
// sanitizer's checks in every copy, that would take minutes to compile.
#ifdef SANITIZED
#define INLINE TARGET static inline
#define EACH(i, count) for (int i = 0; i < (count); i++)
#else
#define INLINE TARGET HD
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#endif

// pointer += stride, hidden from the compiler. Left to itself, it would work out the address of
// every vector of a tile in advance, and keep them all on the stack.
#define ADVANCE(pointer, stride) ADVANCE_FROM(pointer, pointer, stride)
#define ADVANCE_FROM(pointer, from, stride) __asm__("" : "=r"(pointer) : "0"((from) + (stride)))
