/* Pages that fault until they are opened, for the tests and the fake driver. */
#ifndef TESTS_PAGES_H
#define TESTS_PAGES_H

#include <stdbool.h>
#include <stddef.h>

/* They are zeros, and take no memory until they are written. NULL if there is no room. */
char *reserve_pages(size_t bytes);
bool open_pages(char *start, size_t bytes);
void close_pages(char *start, size_t bytes);
void release_pages(char *start, size_t bytes);

/* Where the system lets a program choose. */
void use_huge_pages(char *start, size_t bytes, bool are_wanted);

size_t page_bytes(void);

#endif
