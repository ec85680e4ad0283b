/* The arithmetic of terms.h on one triangle at a time. */
#ifndef RL_OPS_MESH_SCALAR_H
#define RL_OPS_MESH_SCALAR_H

#include <stdint.h>

typedef double number;
typedef uint64_t word;

#include "ops/mesh/terms.h"

#endif
