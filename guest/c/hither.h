// Write Hither storage functions in C. See docs/c.md.
//
//     #include "hither.h"
//
//     HITHER_LIBRARY(counter);
//
//     HITHER_FUNCTION(hit) {
//       int64_t count = hither_get_integer(hither_key(0), 0) + 1;
//       hither_put(hither_key(0), hither_decimal(count));
//       hither_reply_integer(count);
//     }
//
// It needs no C library, and any number of a library's files may include it.

#ifndef HITHER_H
#define HITHER_H

#include "hither/abi.h"
#include "hither/bytes.h"
#include "hither/call.h"
#include "hither/collections.h"
#include "hither/command.h"
#include "hither/data.h"
#include "hither/memory.h"

#endif
