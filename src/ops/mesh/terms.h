/* The arithmetic on one triangle, or on a vector of them. The includer defines `number`, which is
 * double or a vector of doubles, and `word`, the unsigned integers of the same width. Nothing is
 * fused, so every device and instruction set gives a triangle the same bits. */
#ifndef RL_OPS_MESH_TERMS_H
#define RL_OPS_MESH_TERMS_H

#include "ops/mesh/sums.h"

typedef struct rl_triangle {
    number at[3][3]; /* Corner and axis. */
} rl_triangle;

RL_INLINE number rl_dot(const number a[3], const number b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

RL_INLINE void rl_subtract(const number a[3], const number b[3], number difference[3]) {
    for (int axis = 0; axis < 3; axis++)
        difference[axis] = a[axis] - b[axis];
}

/* Twice the area long. Taking it from the edges keeps the digits of a distant triangle. */
RL_INLINE void rl_normal(const rl_triangle *t, number normal[3]) {
    number u[3], v[3];
    rl_subtract(t->at[1], t->at[0], u);
    rl_subtract(t->at[2], t->at[0], v);
    normal[0] = u[1] * v[2] - u[2] * v[1];
    normal[1] = u[2] * v[0] - u[0] * v[2];
    normal[2] = u[0] * v[1] - u[1] * v[0];
}

/* Not finite if any coordinate is not. */
RL_INLINE number rl_determinant(const rl_triangle *t, const number origin[3]) {
    number a[3], normal[3];
    rl_subtract(t->at[0], origin, a);
    rl_normal(t, normal);
    return rl_dot(a, normal);
}

/* Adds every term but the area, whose square it returns. */
RL_INLINE number rl_add_terms(const rl_triangle *t, const number reference[3],
                              number terms[RL_MESH_TERMS]) {
    number a[3], b[3], c[3], s[3], normal[3];
    rl_normal(t, normal);
    rl_subtract(t->at[0], reference, a);
    rl_subtract(t->at[1], reference, b);
    rl_subtract(t->at[2], reference, c);
    const number d = rl_dot(a, normal);
    terms[RL_DETERMINANT] += d;
    for (int i = 0; i < 3; i++)
        s[i] = a[i] + b[i] + c[i];
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3;
        terms[RL_NORMAL + i] += normal[i];
        terms[RL_FIRST_MOMENT + i] += d * s[i];
        terms[RL_SECOND_MOMENT + i] += d * (a[i] * a[i] + b[i] * b[i] + c[i] * c[i] + s[i] * s[i]);
        terms[RL_SECOND_MOMENT + 3 + i] +=
            d * (a[i] * a[j] + b[i] * b[j] + c[i] * c[j] + s[i] * s[j]);
    }
    return rl_dot(normal, normal);
}

RL_INLINE word rl_mix(word bits) {
    return (bits ^ bits >> 32) * 0x9e3779b97f4a7c15ULL;
}

RL_INLINE word rl_hash_point(const number point[3]) {
    word bits[3];
    for (int axis = 0; axis < 3; axis++) {
        const number without_minus_zero = point[axis] + 0.0;
        memcpy(&bits[axis], &without_minus_zero, sizeof(word));
    }
    const word hash = rl_mix(rl_mix(rl_mix(rl_mix(bits[0]) + bits[1]) + bits[2]));
    return hash ^ hash >> 32;
}

/* The halves of each corner's hash place it at random in an integer plane, and this is twice the
 * triangle's signed area there, modulo 2^64. That is a sum over its edges which changes sign with
 * an edge's direction, so over a mesh all that is left is from the edges that have no opposite. */
RL_INLINE word rl_hash_edges(const rl_triangle *t) {
    word x[3], y[3];
    for (int corner = 0; corner < 3; corner++) {
        const word hash = rl_hash_point(t->at[corner]);
        x[corner] = hash & 0xffffffffULL;
        y[corner] = hash >> 32;
    }
    return (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0]);
}

#endif
